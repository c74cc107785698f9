"""Run with `python3 -m unittest` in the directory above."""

import unittest

from insula.testing import FakeHost


class HostedTest(unittest.TestCase):
    def mount(self, plugin, **options):
        return self.enterContext(FakeHost(plugin, **options))
