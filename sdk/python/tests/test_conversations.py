"""Routing, and whom a call is for."""

import asyncio

import insula
from insula import NewEvent, conversations, events, history
from insula.conversations import Guest, OwnerChat

from . import HostedTest


def rooms() -> insula.World:
    world = insula.World("rooms", guests="own", sleeps=True, prompt="Rooms: {{all}}.", guest_prompt="One room.")
    world.prompt_variables(lambda: {"all": "a, b"})

    @world.tool(tags=["speak"])
    async def send(room: str, seconds: int = 0) -> str:
        """Speaks in a room."""
        await asyncio.sleep(seconds)
        if not conversations.may_use(room):
            raise insula.Denied("not your room")
        return repr(conversations.of_call())

    return world


class ConversationTest(HostedTest):
    def test_a_route_goes_with_the_event_and_is_not_stored(self) -> None:
        host, event = self.mount(rooms()), NewEvent("chat", "Hi", meta={"id": 1})
        host.run(events.push_all([event, event.in_main(), event.in_conversation("u1", "Ann")]))
        self.assertEqual(host.routes, [None, "main", {"key": "u1", "name": "Ann"}])
        self.assertEqual([stored.meta for stored in host.run(history.range())], [{"id": 1}] * 3)

    def test_a_bad_key_stores_nothing(self) -> None:
        host, event = self.mount(rooms()), NewEvent("chat", "Hi")
        for key in ("", "界" * 86):
            with self.assertRaisesRegex(insula.Invalid, "1 to 256 bytes"):
                host.run(events.push_all([event, event.in_conversation(key)], state={"seen": 1}))
        self.assertEqual((host.events, host.state), ([], {}))

    def test_calls_that_overlap_each_know_their_audience(self) -> None:
        host = self.mount(rooms())
        guests, owners = (
            host.begin_as_guest(["a"], "send", room="a", seconds=2),
            host.begin("send", room="b", seconds=1),
        )
        self.assertEqual(host.call_as_guest(["a"], "send", room="b").text, "[failed: not your room]")
        self.assertEqual([guests.result().text, owners.result().text], [repr(Guest(["a"])), "'owner'"])

    def test_a_spawned_task_is_not_taken_for_the_owners(self) -> None:
        world = rooms()

        async def may() -> bool:
            return conversations.may_use("b")

        @world.tool
        async def detach() -> bool:
            """Asks from a task that belongs to no call."""
            return await insula.spawn(may())

        self.assertEqual(self.mount(world).call("detach").text, "[failed: this code is part of no call]")

    def test_owner_chats_last_as_long_as_the_instance(self) -> None:
        host, chat = self.mount(rooms()), OwnerChat("send", {"room": "a"})

        async def name(chats: list[OwnerChat]) -> None:
            conversations.set_owner_chats(chats)

        host.run(name([chat]))
        with self.assertRaises(insula.Limit):
            host.run(name([chat] * 17))
        self.assertEqual(host.owner_chats, [chat])
        host.restart()
        self.assertEqual(host.owner_chats, [])

    def test_a_persona_knows_whom_it_serves_and_cannot_route(self) -> None:
        persona = insula.Persona("mind")
        persona.prefix(lambda worlds: [insula.Segment("whose", str(conversations.is_main()))])
        host = self.mount(persona, as_guest=True)
        self.assertEqual(host.hook("prefix", [])[0].text, "False")
        with self.assertRaisesRegex(insula.Denied, "cannot route"):
            host.run(events.push(NewEvent("note", "Hi").in_main()))

    def test_the_manifest_and_the_prompts_say_what_guests_get(self) -> None:
        manifest, host = rooms().manifest.to_dict("1.0.0"), self.mount(rooms())
        self.assertEqual((manifest["guests"], manifest["sleeps"]), ("own", True))
        self.assertEqual((host.prompt, host.guest_prompt), ("Rooms: a, b.", "One room."))
        self.assertFalse({"guests", "sleeps"} & insula.World("plain").manifest.to_dict("1.0.0").keys())
        with self.assertRaisesRegex(insula.DeclarationError, "guests must be one of 'own'"):
            insula.World("any", guests=True)
        with self.assertRaisesRegex(insula.DeclarationError, "for Worlds"):
            insula.Persona("any", sleeps=True)
