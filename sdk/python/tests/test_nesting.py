import json
import unittest

from insula._component.nesting import MAX_DEPTH, is_too_deep


class NestingTest(unittest.TestCase):
    def test_depth_counts_and_size_does_not(self):
        self.assertFalse(is_too_deep("[" * MAX_DEPTH + "]" * MAX_DEPTH + "[]"))
        self.assertTrue(is_too_deep('{"a":' * MAX_DEPTH + "["))
        self.assertFalse(is_too_deep(json.dumps([{"a": []}] * 1000)))

    def test_brackets_in_strings_neither_count_nor_hide_depth(self):
        self.assertFalse(is_too_deep(json.dumps(['\\"' + "[" * 1000])))
        self.assertTrue(is_too_deep('["]\\\\",' * (MAX_DEPTH + 1)))
