"""Which task starts first."""

import math

from bot.measure.claims import Claims, start_order

FREE = Claims()


def test_the_longest_starts_first_and_an_unknown_time_may_be_the_longest():
    assert start_order([(FREE, 1), (FREE, 9), (FREE, math.inf), (FREE, 5)]) == [2, 1, 3, 0]


def test_a_short_task_goes_ahead_of_a_long_one_that_waits_for_it():
    first, both, second = Claims(("a/",)), Claims(("a/", "b/")), Claims(("b/",))
    assert start_order([(FREE, 5), (first, 1), (both, 2), (second, 9)]) == [1, 2, 3, 0]
