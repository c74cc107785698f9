"""asyncio, cancellation and failures."""

import asyncio
import logging
import sys

import insula
from insula import calls, cognition, events, inbound
from insula.testing import FakeHost, Stuck

from . import HostedTest


class CallTest(HostedTest):
    def setUp(self):
        self.world = insula.World("any")

    def offer(self, function, **options):
        self.world.tool(function, name="it", description="Does it.", **options)
        return self.mount(self.world)

    def test_the_clock_moves_only_as_far_as_a_call_needs(self):
        async def it():
            await asyncio.gather(asyncio.sleep(30), asyncio.sleep(50))
            try:
                await asyncio.wait_for(asyncio.Event().wait(), 10)
            except TimeoutError:
                return await asyncio.to_thread(str, "late")

        host = self.offer(it)
        began = host.now
        self.assertEqual((host.call("it").text, (host.now - began).total_seconds()), ("late", 60))

    def test_a_cancelled_call_cleans_up_and_can_still_use_the_host(self):
        async def it():
            try:
                await asyncio.sleep(100)
            finally:
                await events.push(insula.NewEvent("ended", str(calls.has_ended())))

        host = self.offer(it)
        call = host.begin("it")
        host.advance(99)
        self.assertFalse(call.done)
        call.cancel()
        self.assertEqual((call.result().text, host.events[0].text), ("[failed: the call was cancelled]", "True"))

    def test_a_deadline_cancels_a_call(self):
        async def it():
            await asyncio.sleep(3)

        self.assertEqual(self.offer(it, deadline=2).call("it").text, "[failed: the call was cancelled]")

    def test_a_wait_is_within_its_call_unless_it_was_spawned(self):
        async def it(call: insula.ToolCall):
            answers = await asyncio.gather(cognition.think("own"), insula.spawn(cognition.think("detached")))
            return answers == [f"own {call.id}", "detached None"]

        host = self.offer(it)
        host.stub("cognition.think", lambda request, within: f"{request.brief} {within}")
        self.assertEqual(host.call("it").text, "true")

    def test_an_exception_fails_the_call_and_logs_only_the_authors_frames(self):
        host = self.offer(lambda: 1 / 0)
        self.assertEqual(host.call("it").text, "[failed: ZeroDivisionError: division by zero]")
        ((level, message),) = host.logs
        self.assertEqual((level, message.count("File ")), ("error", 1))
        self.assertRegex(message, r"(?s)^the tool `it` failed\nTraceback.*test_calls.py.*division by zero$")

    def test_a_long_traceback_fits_the_hosts_log_and_keeps_its_end(self):
        host = self.offer(lambda: {}["k" * 10_000])
        host.call("it")
        self.assertLess(len(host.logs[0].message), 4000)
        self.assertRegex(host.logs[0].message, r"(?s)test_calls.py.*KeyError: 'kkk")

    def test_not_even_exit_ends_the_plugin(self):
        self.assertEqual(self.offer(lambda: sys.exit(3)).call("it").text, "[failed: SystemExit: 3]")

    def test_a_task_groups_one_error_keeps_its_message(self):
        async def refuse():
            raise insula.Invalid("no such city")

        async def it():
            async with asyncio.TaskGroup() as group:
                group.create_task(refuse())

        host = self.offer(it)
        self.assertEqual((host.call("it").text, host.logs), ("[failed: no such city]", []))

    def test_a_wrong_value_is_an_exception_before_it_reaches_the_host(self):
        host = self.mount(self.world)
        for event, message in [
            (insula.NewEvent("k", 5), r"events\[0\].text must be a str, not 5"),
            (insula.NewEvent("k", "", trigger="now"), "trigger must be one of 'piggyback'"),
            (insula.NewEvent("k", "", tags="speak"), "tags must be a list"),
            (insula.NewEvent("k", "", meta={"at": object()}), "cannot be written as JSON"),
            ("text", "must be of type NewEvent"),
        ]:
            with self.assertRaisesRegex(TypeError, message):
                host.run(events.push(event))
        with self.assertRaisesRegex(TypeError, "port must be an int from 0 to 65535"):
            host.run(asyncio.wait_for(insula.tcp.connect("a.example", 65536), None))
        self.assertEqual(host.events, [])

    def test_a_hooks_wrong_answer_fails_that_call(self):
        self.world.on_request(lambda request: "hello")
        with self.assertRaisesRegex(insula.Failed, "the result must be of type Response, not 'hello'"):
            self.mount(self.world).hook("on_request", inbound.Request())

    def test_hooks_that_are_left_out_have_their_defaults(self):
        host = self.mount(insula.Persona("any"))
        self.assertEqual(host.hook("on_page", "en").lamps, [])
        self.assertEqual(host.hook("on_timer", insula.Timer("t", host.now)), insula.WakeUp([], None))
        self.assertEqual([session.main for session in host.hook("sessions")], [True])
        self.assertIsNone(host.hook("on_handoff", insula.HandoffRequest(1, [])))
        self.assertIs(host.hook("should_stop", "fork"), False)
        with self.assertRaisesRegex(insula.NotFound, "this plugin has no handler for requests"):
            host.hook("on_request", inbound.Request())
        with self.assertRaisesRegex(insula.Denied, "does not think for Worlds"):
            host.hook("think", insula.Task(2, "dice", "Why?"))

    def test_logging_keeps_its_level_and_its_logger(self):
        host = self.mount(self.world)
        logging.getLogger("feed").warning("%d left", 3)
        logging.getLogger("feed").debug("too fine")
        self.assertEqual(host.logs, [("warn", "feed: 3 left")])

    def test_a_failing_background_task_fails_the_test(self):
        @self.world.background
        async def run():
            await asyncio.sleep(5)
            raise ValueError("lost")

        host = self.mount(self.world)
        with self.assertRaisesRegex(insula.Failed, "ValueError: lost"):
            host.advance(5)

    def test_a_spawned_tasks_failure_is_logged(self):
        async def fail():
            raise ValueError("lost")

        host = self.offer(lambda: bool(insula.spawn(fail())))
        self.assertFalse(host.call("it").failed)
        self.assertRegex(host.logs[-1].message, "(?s)^A spawned task failed.*ValueError: lost$")

    def test_a_missing_stub_fails_the_test_even_if_the_plugin_catches_it(self):
        host = self.offer(lambda: cognition.think("Why?"))
        with self.assertRaisesRegex(NotImplementedError, r'host.stub\("cognition.think"'):
            host.call("it")

    def test_waiting_for_ever_fails_the_test(self):
        with self.assertRaises(Stuck):
            self.mount(self.world).run(asyncio.Event().wait())

    def test_the_host_cannot_be_called_while_the_module_loads(self):
        with FakeHost(self.world):
            self.assertEqual(insula.mount.id(), "any")
        with self.assertRaisesRegex(RuntimeError, "no host to call yet"):
            insula.mount.id()
