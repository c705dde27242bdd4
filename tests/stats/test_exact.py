import pytest

from bot.stats.exact import judge_exact


@pytest.mark.parametrize(
    ("reference", "value", "better", "threshold", "verdict"),
    [
        (100, 103, "lower", 0.02, "regressed"),
        (100, 103, "higher", 0.02, "improved"),
        (100, 97, "higher", 0.02, "regressed"),
        (100, 101, "lower", 0.02, "unchanged"),
        (0.1, 0.11, "lower", 0.1, "unchanged"),
        (10**12, 10**12 + 1, "lower", 0, "regressed"),
        (0.1 + 0.2, 0.3, "lower", 0, "unchanged"),
        (0, 0, "lower", 0, "unchanged"),
        (0, 1e-300, "lower", 0.5, "regressed"),
        (-10, -5, "lower", 0.02, "regressed"),
        (-1.7e308, 1.7e308, "higher", 0.02, "improved"),
    ],
)
def test_verdict(reference, value, better, threshold, verdict):
    judgement = judge_exact(reference, value, better, threshold)
    assert (judgement.verdict, judgement.reference, judgement.value) == (verdict, reference, value)
