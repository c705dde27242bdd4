"""What must hold for any samples, under each of the three rules."""

import math
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config import Rounds
from bot.stats.exact import judge_exact
from bot.stats.interleaved import judge_pairs
from bot.stats.judgement import Observed, Paired
from bot.stats.stored import judge_observed

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

MIRROR = {"regressed": "improved", "improved": "regressed"}
THRESHOLDS = st.sampled_from([0, 0.02, 0.1, 3])
ANY = st.floats(allow_nan=False, allow_infinity=False)


@st.composite
def plausible(draw):
    """Two sides around a level, which may be zero or negative, with or without a coarse timer."""
    rng = draw(st.randoms(use_true_random=True))
    rounds = draw(st.integers(1, 20))
    level = draw(st.sampled_from([100, 3.5, 0, -40]))
    noise = draw(st.sampled_from([0, 0.01, 0.5, 20]))
    shift = draw(st.sampled_from([0, 1, 3, -30]))
    digits = draw(st.sampled_from([0, 6]))
    return [
        [round(rng.gauss(centre, noise), digits) for _ in range(rounds)]
        for centre in (level, level + shift)
    ]


def wild():
    pairs = st.lists(st.tuples(ANY, ANY) | st.tuples(ANY.map(abs), ANY.map(abs)), min_size=1)
    return pairs.map(lambda each: [list(side) for side in zip(*each, strict=True)])


def interleaved(rows, threshold, better="lower"):
    return judge_pairs([Paired(*sides, better, threshold) for sides in rows], 1, Rounds())


def stored(rows, threshold, better="lower"):
    # The history is the same whichever side is the reference.
    observed = [Observed(a[0], b[0], sorted(a[1:] + b[1:]), better, threshold) for a, b in rows]
    return judge_observed(observed)


def exact(rows, threshold, better="lower"):
    return [judge_exact(a[0], b[0], better, threshold) for a, b in rows]


def outcomes(judgements, mirror=False):
    verdicts = MIRROR if mirror else {}
    return [verdicts.get(each.verdict, each.verdict) for each in judgements]


every_rule = pytest.mark.parametrize("rule", [interleaved, stored, exact])


@every_rule
@given(rows=st.lists(plausible(), max_size=5), threshold=THRESHOLDS)
def test_swapping_the_sides_or_the_direction_mirrors_the_verdict(rule, rows, threshold):
    straight, swapped = rule(rows, threshold), rule([sides[::-1] for sides in rows], threshold)
    assert outcomes(swapped) == outcomes(straight, mirror=True)
    assert outcomes(rule(rows, threshold, "higher")) == outcomes(straight, mirror=True)
    assert [each.value for each in swapped] == pytest.approx([each.reference for each in straight])


@every_rule
@given(
    rows=st.lists(plausible(), max_size=5),
    threshold=THRESHOLDS,
    scale=st.sampled_from([1e-9, 1e-3, 60, 1024, 1e200, 1e-200]),
)
def test_the_unit_changes_nothing(rule, rows, threshold, scale):
    scaled = [[[each * scale for each in side] for side in sides] for sides in rows]
    before, after = rule(rows, threshold), rule(scaled, threshold)
    assert outcomes(after) == outcomes(before)
    assert [each.wants_more for each in after] == [each.wants_more for each in before]
    assert [each.value / scale for each in after] == pytest.approx([each.value for each in before])


@every_rule
@settings(max_examples=150)
@given(rows=st.lists(wild() | plausible(), max_size=3), threshold=THRESHOLDS)
def test_nothing_is_nan_or_infinite_and_doubt_has_a_reason(rule, rows, threshold):
    for each in rule(rows, threshold):
        assert all(map(math.isfinite, (each.reference, each.value, *(each.interval or ()))))
        assert bool(each.reason) == (each.verdict == "inconclusive")
        assert not re.search(r"\b(nan|inf)|\de[+-]", each.reason or "")


@every_rule
@given(rows=st.lists(plausible(), max_size=5), threshold=THRESHOLDS)
def test_the_interval_of_a_change_never_holds_zero(rule, rows, threshold):
    for each in rule(rows, threshold):
        if each.verdict in MIRROR and each.interval:
            assert not each.interval[0] <= 0 <= each.interval[1]


@every_rule
@given(sides=wild() | plausible(), threshold=THRESHOLDS)
def test_equal_sides_never_differ(rule, sides, threshold):
    (judgement,) = rule([[sides[0], sides[0]]], threshold)
    assert judgement.verdict in ("unchanged", "inconclusive")


@every_rule
@given(rows=st.lists(plausible(), max_size=5), threshold=THRESHOLDS)
def test_a_suspect_is_inconclusive_past_its_threshold_and_surely_above_zero(rule, rows, threshold):
    for each in rule(rows, threshold):
        if each.interval and each.reference > 0:
            past = each.value / each.reference - 1 > threshold
            likely = each.verdict == "inconclusive" and past and each.interval[0] > 0
            assert each.suspect == likely
