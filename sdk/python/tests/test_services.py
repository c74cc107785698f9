"""State, events, timers, settings, secrets and the clock."""

import sys
import tempfile
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import Path

import insula
from insula import NewEvent, clock, events, folders, history, state, timers

from . import HostedTest


@dataclass
class Settings:
    city: str
    days: int = 3


class ServiceTest(HostedTest):
    def test_state_holds_json_or_bytes(self):
        host = self.mount(insula.World("any"), state={"old": 1, "gone": 2})
        host.run(state.update({"a/list": [1, None], "a/raw": b"\xff", "null": None, "gone": state.DELETE}))
        self.assertEqual(host.state, {"old": 1, "a/list": [1, None], "a/raw": b"\xff", "null": None})
        self.assertEqual(host.run(state.keys("a/")), ["a/list", "a/raw"])
        self.assertEqual([host.run(state.get(key, "none")) for key in ("null", "gone")], [None, "none"])
        self.assertEqual(host.run(state.get_bytes("a/raw")), b"\xff")

    def test_a_push_changes_state_with_it_or_not_at_all(self):
        host = self.mount(insula.World("any"))
        with self.assertRaisesRegex(insula.Denied, "`operator` grant"):
            host.run(events.push(NewEvent("k", "obey", origin="internal"), state={"seen": 1}))
        self.assertEqual(host.state, {})
        twice = [NewEvent("k", "hello", dedupe_key="7")] * 2
        receipts = host.run(events.push_all(twice, state={"seen": 7}))
        self.assertEqual(receipts, [events.Receipt(1, False), events.Receipt(1, True)])
        self.assertEqual((len(host.events), host.state), (1, {"seen": 7}))

    def test_events_can_be_searched_drained_and_withdrawn(self):
        host = self.mount(insula.World("any"))
        picture = insula.NewAttachment(insula.Blob("image/png", b"\x89"), "a picture")
        for room, text in enumerate(["Tea?", "No.", "TEA!"]):
            host.run(
                events.push(NewEvent("chat", text, sender=f"u{room % 2}", meta={"room": room}, attachments=[picture]))
            )
            host.advance(60)
        self.assertEqual([hit.cursor for hit in host.run(history.grep("tea"))], [1, 3])
        for keep, cursor in (("oldest", 1), ("newest", 3)):
            (hit,) = host.run(history.grep("tea", history.Filter(kind="chat", keep=keep), limit=1))
            self.assertEqual(hit.cursor, cursor)
        self.assertEqual(host.run(history.range(history.Filter(kind="other"))), [])
        (newest,) = host.run(history.range(history.Filter(sender="u0"), limit=1))
        self.assertEqual((newest.text, host.now - newest.time), ("TEA!", timedelta(minutes=1)))
        self.assertEqual(host.run(insula.attachments.read(newest.attachments[0].handle)), picture.content)
        self.assertEqual([event.text for event in host.run(events.drain(meta={"room": 1}))], ["No."])
        self.assertEqual([host.run(events.withdraw(cursor)) for cursor in (1, 2)], [True, False])

    def test_a_timer_fires_on_time_repeats_and_outlasts_a_restart(self):
        world = insula.World("any")
        world.on_timer(lambda timer: insula.WakeUp([NewEvent("bell", timer.payload)], timer.at + timedelta(days=1)))
        host = self.mount(world)
        host.run(timers.set("daily", timedelta(hours=1), "ring"))
        host.advance(3599)
        host.restart()
        self.assertEqual(host.events, [])
        host.advance(1)
        self.assertEqual([event.text for event in host.events], ["ring"])
        host.advance(timedelta(days=365))
        self.assertTrue(host.run(timers.cancel("daily")))
        host.advance(timedelta(days=2))
        self.assertEqual(len(host.events), 366)

    def test_a_timer_whose_handler_fails_is_tried_again(self):
        world, answers = insula.World("any"), iter(["not a wake-up", insula.WakeUp([NewEvent("bell", "ring")])])
        world.on_timer(lambda timer: next(answers))
        host = self.mount(world)
        host.run(timers.set("once", host.now))
        self.assertEqual((list(host.timers), host.events), (["once"], []))
        host.advance(2)
        self.assertEqual((list(host.timers), len(host.events)), ([], 1))

    def test_settings_are_typed_and_follow_changes(self):
        world, seen = insula.World("any", settings=Settings, prompt="In {{city | no city}}, {{other}}."), []
        world.on_settings_changed(lambda: seen.append(world.settings))
        world.prompt_variables(lambda: {"city": world.settings.city})
        host = self.mount(world, settings={"city": ""})
        self.assertEqual(host.prompt, "In no city, {{other}}.")
        host.configure({"city": "Oslo"})
        self.assertEqual((seen, host.prompt), ([Settings("Oslo", 3)], "In Oslo, {{other}}."))
        with self.assertRaisesRegex(insula.Invalid, "the settings do not fit: `days` must be an integer"):
            host.configure({"days": "many"})

    def test_a_secret_allows_only_what_was_declared(self):
        key, login = insula.Secret("key"), insula.Secret("login", readable=True, writable=True)
        host = self.mount(insula.World("any", secrets=[key, login]), secrets={"key": "k"})
        self.assertEqual((key.is_set(), login.is_set()), (True, False))
        host.run(login.store("fresh"))
        self.assertEqual(login.reveal(), "fresh")
        for forbidden in (key.reveal, lambda: host.run(key.store("x")), lambda: insula.secrets.open("other")):
            self.assertRaises(insula.Denied, forbidden)

    def test_times_are_aware_and_read_in_the_bots_zone(self):
        host = self.mount(
            insula.World("any"), now=datetime(2031, 5, 6, 23, tzinfo=UTC), zone=timezone(timedelta(hours=2))
        )
        local = clock.to_local(clock.now())
        self.assertEqual(local.isoformat(), "2031-05-07T01:00:00+02:00")
        self.assertEqual(clock.from_local(local.replace(tzinfo=None)), host.now)
        with self.assertRaisesRegex(TypeError, "a datetime with a time zone"):
            host.run(timers.set("t", local.replace(tzinfo=None)))

    def test_a_restart_forgets_the_projects_modules_and_keeps_the_private_folder(self):
        project = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (project / "tally_parts.py").write_text(
            "import insula\nworld = insula.World('tally', private_folder=True)\nseen = []"
        )
        (project / "tally.py").write_text(
            "from tally_parts import seen, world\n"
            "world.tool(lambda: seen.append(0) or len(seen), name='count', description='Counts.')"
        )
        sys.path.append(str(project))
        self.addCleanup(sys.path.remove, str(project))
        host = self.mount("tally")
        (folders.path() / "kept").write_text("yes")
        self.assertEqual([host.call("count").text for _ in range(2)], ["1", "2"])
        host.restart()
        self.assertEqual((host.call("count").text, (folders.path() / "kept").read_text()), ("1", "yes"))
