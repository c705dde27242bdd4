"""What the other rows of a machine say about one row's step."""

import numpy as np
import pytest

from bot.trends.screen import RowHistory, Screen

RUNS, ROWS = 80, 30


def places(*stretches, everywhere=1):
    """A stretch is a row's factor, first run and end. The others step by `everywhere` at 40."""
    table = np.random.default_rng(0).lognormal(0, 0.003, (ROWS, RUNS))
    table[len(stretches) :, 40:] *= everywhere
    for row, (factor, first, end) in zip(table, stretches, strict=False):
        row[first:end] *= factor
    rows = [RowHistory(row.tolist(), range(RUNS), 0.02, "lower") for row in table]
    return [[step.at for step in steps] for steps in Screen(rows).steps()]


@pytest.mark.parametrize(
    ("factor", "everywhere", "expected"),
    [
        pytest.param(1.03, 1, [40], id="alone"),
        pytest.param(1.03, 1.012, [], id="the machine swayed"),
        pytest.param(1.03, 0.988, [40], id="against the sway"),
        pytest.param(1.05, 1.018, [40], id="too large for a sway"),
        pytest.param(1.03, 1.03, [40], id="every row regressed"),
    ],
)
def test_a_small_step_has_to_stand_out_from_the_other_rows(factor, everywhere, expected):
    assert places((factor, 40, RUNS), everywhere=everywhere)[0] == expected


def test_a_reverted_commit_moves_its_rows_at_once_and_a_neighbour_at_any_time():
    assert places(*[(1.4, 30, 40)] * 6)[:6] == [[30, 40]] * 6
    assert places(*[(1.4, 30 + n, 40 + 2 * n) for n in range(6)])[:6] == [[]] * 6


def test_reverts_at_other_times_are_no_disturbance():
    found = places(*[(1.4, 10 * n, 10 * n + 6) for n in range(1, 7)])
    assert found[:6] == [[10 * n, 10 * n + 6] for n in range(1, 7)]
