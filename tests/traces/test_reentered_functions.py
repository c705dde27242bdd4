"""A function that is both above and below another, as a decorator's wrapper is."""

import pytest

from bot.traces.host_loss import Measured, compare_samples
from bot.traces.stacks import Frame, Samples

STACKS = {
    "outer": "main wrapper outer",
    "wrapper": "main wrapper outer wrapper",
    "inner": "main wrapper outer wrapper inner",
}


def sampled(slower=None):
    counts = {name: 1000 + 1500 * (name == slower) for name in STACKS}
    frames = {n: [Frame(each, "a.py", 1, True) for each in s.split()] for n, s in STACKS.items()}
    return Samples.of(((frames[name], counts[name]) for name in STACKS), 0.001)


@pytest.mark.parametrize("slower", STACKS)
def test_the_function_whose_own_lines_got_slower_is_named(slower):
    cause = compare_samples("py-spy", sampled(), sampled(slower), Measured(0.5)).cause
    assert (cause.function.name, cause.callee) == (slower, None)
