import unittest

from insula import WorldPrompt
from insula.testing import FakeHost


class PrefixTest(unittest.TestCase):
    def test_shows_the_notes_and_then_the_worlds(self):
        with FakeHost("plugin") as host:
            host.call("write_notes", text="The kettle is broken.")
            own, world = host.hook("prefix", [WorldPrompt("dice", "You can roll dice.")])
            self.assertIn("The kettle is broken.", own.text)
            self.assertEqual(world.text, "You can roll dice.")
