import unittest

from insula.testing import FakeHost


class GreetTest(unittest.TestCase):
    def test_greets_by_name(self):
        with FakeHost("plugin") as host:
            self.assertEqual(host.call("greet", name="Ada").text, "Hello, Ada!")

    def test_needs_a_name(self):
        with FakeHost("plugin") as host:
            self.assertIn("`name` is missing", host.call("greet").text)
