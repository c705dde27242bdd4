"""What a log says while nothing else is printed."""

import threading
import time

import pytest

from bot.config import Rounds
from bot.measure import progress
from bot.measure.rounds.forecast import forecast_reach
from bot.stats.judgement import Paired

ROWS = [Paired([1.0], [1.0], "lower", 0.02)] * 8


def test_a_log_breaks_a_silence_with_what_is_going_on_and_stops_at_the_end(monkeypatch, capsys):
    assert progress.LONGEST_SILENCE < 30
    monkeypatch.setattr(progress, "LONGEST_SILENCE", 0.05)
    others, said, give_up = set(threading.enumerate()), "", time.monotonic() + 30
    with progress.open_progress() as log:
        (watcher,) = set(threading.enumerate()) - others
        log.status("gemm: round 2")
        while said.count("benchbot: still working: gemm: round 2 (") < 2:
            assert time.monotonic() < give_up
            time.sleep(0.01)
            said += capsys.readouterr().err
    watcher.join(30)
    assert not watcher.is_alive()


@pytest.mark.parametrize(
    ("limits", "expected"),
    [
        ({}, "3 rounds, and 11 for a suspect: that can show a change of 2.4% at 1% noise, or 6.2%"),
        ({"time": "10m"}, "3 rounds: that can show a change of 8.1% at 1% noise, or 26%"),
        ({"max": 2, "min": 2}, "2 rounds: that cannot show a change of any size"),
    ],
)
def test_the_forecast_says_what_the_budget_can_show(limits, expected):
    assert f"the budget allows {expected}" in forecast_reach(ROWS, 1, Rounds(**limits), 160)


def test_a_quick_benchmark_with_all_its_rounds_needs_no_forecast():
    assert forecast_reach(ROWS, 1, Rounds(), 0.1) is None
