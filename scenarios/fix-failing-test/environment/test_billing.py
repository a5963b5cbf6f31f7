import unittest

from billing import split


class SplitTest(unittest.TestCase):
    def test_shares_follow_the_weights(self):
        self.assertEqual(split(1000, [1, 3]), [250, 750])

    def test_no_cent_is_lost(self):
        self.assertEqual(split(100, [1, 1, 1]), [34, 33, 33])

    def test_somebody_must_pay(self):
        with self.assertRaises(ValueError):
            split(100, [0, 0])
