"""Reading rocprofv3's traces, and ranking kernels by the time lost."""

import pytest

from bot.kernels.limits import DamageError
from bot.kernels.traces import compare_traces, read_trace
from bot.trace_results import KernelTime, Profile
from tests.support.code_objects import write
from tests.support.traces import trace


def read(folder, *texts):
    files = {f"host/{n}_kernel_trace.csv": text.encode() for n, text in enumerate(texts)}
    return read_trace(write(folder, files | {"host/1_agent_info.csv": b"Node_Id\n0\n"}))


@pytest.fixture
def lost(tmp_path):
    """The microseconds that each kernel lost, in the order of the ranking."""

    def lost(base, head):
        traces = read(tmp_path / "base", trace(base)), read(tmp_path / "head", trace(head))
        profile = compare_traces(Profile("", "", ""), *traces)
        return [(each.name, round(each.lost * 1e6)) for each in profile.kernels]

    return lost


def test_the_processes_of_a_launch_are_added_up(tmp_path):
    name = "void gemm<1, 2>(float*, int)"
    texts = trace({name: (2, 10)}), trace({f"{name} [clone .kd]": (1, 5)}), "", trace({})
    assert list(read(tmp_path, *texts).values()) == [(name, KernelTime(3, pytest.approx(25e-6)))]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:-12],
        lambda text: text.replace("Kernel_Name", "Name"),
        lambda text: text.replace("1614963487781917", "0"),
        lambda text: text.replace("1614963487781917", "9" * 5000),
        lambda text: text + "x" * 300_000,
    ],
)
def test_a_damaged_trace_is_refused_whole(tmp_path, damage):
    with pytest.raises(DamageError, match=r"line \d of 0_kernel_trace.csv"):
        read(tmp_path, damage(trace({"a": (2, 10)})))


def test_the_most_time_lost_comes_first_and_not_the_largest_ratio(lost):
    base = {"tiny": (10, 1), "big": (10, 100), "gain": (10, 50), "often": (10, 5)}
    head = {"tiny": (10, 3), "big": (10, 130), "gain": (10, 40), "often": (30, 5)}
    assert lost(base, head) == [("big", 300), ("often", 100), ("tiny", 20), ("gain", -100)]


def test_a_harness_that_runs_for_a_fixed_time_hides_no_loss(lost):
    base, head = {"slow": (100, 10), "copy": (100, 2)}, {"slow": (50, 20), "copy": (50, 2)}
    assert lost(base, head) == [("slow", 500), ("copy", 0)]


def test_fewer_and_longer_calls_of_a_minor_kernel_are_no_loss(lost):
    base, head = {"main": (10, 100), "fused": (100, 1)}, {"main": (10, 105), "fused": (1, 90)}
    assert lost(base, head) == [("main", 50), ("fused", -10)]


def test_a_renamed_kernel_loses_only_what_it_takes_beyond_the_old_one(lost):
    base, head = {"tile<64>": (10, 100), "b": (10, 5)}, {"tile<32>": (10, 101), "b": (10, 9)}
    assert lost(base, head) == [("b", 40), ("tile<32>", 10), ("tile<64>", 0)]
