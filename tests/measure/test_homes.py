"""Which targets go back to the cards of their stored run."""

from bot.measure.homes import homes_in
from bot.results import BenchmarkRun, Run


def homes(*cards):
    runs = [BenchmarkRun("s", f"b{n}", "", seconds=1, gpus=[e]) for n, e in enumerate(cards)]
    return list(homes_in(Run("lab", runs), 4).values())


def test_an_even_spread_is_kept():
    assert homes(3, 2, 1, 0, 3, 2, 1, 0) == [[3], [2], [1], [0]] * 2


def test_a_run_on_one_card_keeps_only_a_share_there():
    assert homes(*[0] * 8) == [[0]] * 3
