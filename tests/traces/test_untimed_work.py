"""A harness may stop its clock for set-up inside the timing loop."""

from bot.traces.host_loss import Measured, compare_samples
from bot.traces.stacks import Frame, Samples


def cause(paused, growth=1):
    """Of the two timed functions, `parse` takes three times as long."""
    own = [Frame(each, "app.py", 1, own=True) for each in ("case", "prepare", "parse", "emit")]
    frames = [Frame("runner", "pytest_benchmark/fixture.py"), *own]
    base, head = (
        Samples(frames, [([0, 1, 2], setup), ([0, 1, 3], parse), ([0, 1, 4], 200)], 0.001)
        for parse, setup in ((200, paused), (600, paused * growth))
    )
    return compare_samples("p", base, head, Measured(1.0)).cause


def test_untimed_work_is_not_blamed():
    assert cause(paused=4000) is None


def test_untimed_work_gives_no_wrong_percentage():
    assert (cause(paused=800).function.name, cause(paused=800).share) == ("parse", None)


def test_untimed_work_that_grew_too_is_not_blamed():
    assert cause(paused=50, growth=60) is None
