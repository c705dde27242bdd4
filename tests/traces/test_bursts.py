"""A sampler on a busy machine sees one moment many times."""

import random

import pytest

from bot.traces.bursts import without_bursts
from bot.traces.host_loss import Measured, compare_samples
from bot.traces.stacks import Frame, Samples

LOOP = Frame("runner", "pytest_benchmark/fixture.py")


def in_bursts(chance):
    moments = chance.choices("abcde", k=150)
    return [each for each in moments for _ in range(chance.choice((1, 1, 1, 2, 3, 6, 12, 30)))]


def with_breaks(phases, rate):
    chance = random.Random(1)
    return [chance.choice("wxyz") if chance.random() < rate else each for each in phases]


@pytest.mark.parametrize(
    "thread",
    [
        random.Random(1).choices("abc", (90, 6, 4), k=2000),
        list("a" * 40 + "b" * 5 + "c" * 20) * 30,
        list("a" * 900 + "b" * 300),
        [*random.Random(1).choices("abcde", k=2000), *"a" * 500],
        with_breaks("a" * 900 + "b" * 600, 0.01),
        with_breaks(("a" * 300 + "b" * 200) * 4, 0.02),
    ],
    ids=[
        "one hot line",
        "long calls",
        "phases",
        "one slow call among quick ones",
        "phases with breaks",
        "phases with breaks that repeat",
    ],
)
def test_what_really_takes_long_counts_in_full(thread):
    assert without_bursts([thread]) == ({each: thread.count(each) for each in set(thread)}, 1)


def test_a_hot_stack_among_bursts_is_no_phase():
    chance = random.Random(1)
    moments = chance.choices("ab", (80, 20), k=400)
    thread = [each for each in moments for _ in range(chance.choice((1, 1, 1, 2, 3, 6, 12, 30)))]
    assert without_bursts([thread])[1] > 15


def test_set_up_gains_no_share_from_bursts_in_the_rest():
    work = in_bursts(random.Random(1))
    counts, _ = without_bursts([[*"s" * len(work), *work]])
    assert counts["s"] / counts.total() == pytest.approx(0.5, abs=0.01)


def test_bursts_put_the_blame_on_no_function():
    def sampled(chance):
        counts, burst = without_bursts([in_bursts(chance)])
        frames = [LOOP, *(Frame(each, "app.py", 1, own=True) for each in counts)]
        stacks = [([0, place], count) for place, count in enumerate(counts.values(), 1)]
        return Samples(frames, stacks, 0.001, burst=burst)

    chance = random.Random(1)
    pairs = ((sampled(chance), sampled(chance)) for _ in range(50))
    assert sum(bool(compare_samples("p", *each, Measured(0.15)).cause) for each in pairs) <= 1
