"""Telling a case that another slows from noise."""

import pytest

from bot.stats.judgement import Paired
from bot.stats.narrowing import kinds_disagree

NARROWED = [1.03, 0.97, 1.04, 0.98, 1.0]


@pytest.mark.parametrize(
    ("head", "better", "disagree"),
    [
        ([1.08, 1.11, *NARROWED], "lower", True),
        ([0.92, 0.9, *NARROWED], "higher", True),
        ([1.08, 1.11, *NARROWED], "higher", False),
        ([1.01, 1.18, *NARROWED], "lower", False),
        ([1.08, 1.11, *(each + 0.06 for each in NARROWED)], "lower", False),
    ],
)
def test_narrowed_rounds_do_not_outvote_whole_ones_that_looked_bad(head, better, disagree):
    assert kinds_disagree([Paired([1.0] * len(head), head, better, 0.02, "k")], 2) == disagree
