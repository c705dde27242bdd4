"""A kernel that only waits, runs beside another or has a new number is not the cause."""

import json

import pytest

from bot.commands.compare import compare_files
from bot.config import Config
from bot.report.context import Context
from bot.report.digest import Digest
from bot.report.why import as_text


def stream(step, steps=20):
    """`step` has each kernel's name and microseconds. None names a gap."""
    events, now = [], 1
    for name, took in step * steps:
        if name:
            events.append({"cat": "kernel", "name": name, "pid": 0, "ts": now, "dur": took})
        now += took
    return events


@pytest.fixture
def compare(tmp_path):
    def compare(base, head):
        """Each side is a list of its processes' events."""
        for side, processes in ("base", base), ("head", head):
            (tmp_path / side).mkdir()
            for rank, events in enumerate(processes):
                (tmp_path / side / f"{rank}.json").write_text(json.dumps({"traceEvents": events}))
        return compare_files([tmp_path / "base", tmp_path / "head"], None, Config())

    return compare


def why(comparison):
    return as_text(Digest(comparison, Context()).why)


def ranks(host=0, gemm=0, link=0):
    """In each layer another of four GPUs is late, and the others wait in the collective."""

    def layer(late):
        own = [(None, 20 + host * late), ("gemm", 300 + gemm * late)]
        return [*own, ("ncclDevKernel_Generic", 50 + link + (host + gemm) * (not late))]

    return [stream([k for n in range(4) for k in layer(n == rank)]) for rank in range(4)]


@pytest.mark.parametrize(
    ("slower", "said"),
    [
        ("host", "The kernels are as fast, but the GPU is idle for 9.480 ms, against 1.580 ms"),
        ("gemm", "100% of the lost time is in `gemm`."),
        ("link", "100% of the lost time is in `ncclDevKernel_Generic`."),
    ],
)
def test_a_collective_is_blamed_only_for_its_own_time(compare, slower, said):
    assert why(compare(ranks(), ranks(**{slower: 100}))).startswith(said)


@pytest.mark.parametrize(("gpus", "gemm", "verdict"), [(4, 200, "improved"), (1, 600, "regressed")])
def test_the_timeline_of_a_team_is_as_long_as_its_steps_take(compare, gpus, gemm, verdict):
    def team(gpus, gemm):
        return [stream([("gemm", gemm), ("ncclDevKernel_Generic", 50)])] * gpus

    comparison = compare(team(2, 300), team(gpus, gemm))
    assert {row.verdict for row in comparison.rows} == {verdict}
    assert comparison.profiles[0].timelines.head.span == pytest.approx(20 * (gemm + 50) * 1e-6)


def test_a_model_that_is_spread_over_two_gpus_is_no_slower_for_that(compare):
    events = stream([("gemm", 100), (None, 50), ("norm", 100), (None, 50)])
    spread = [{**each, "pid": int(each["name"] == "norm")} for each in events]
    comparison = compare([events], [spread])
    assert {row.verdict for row in comparison.rows} == {"unchanged"}
    assert not why(comparison)


def test_processes_that_are_not_in_step_each_count_for_themselves(compare):
    def side(scan):
        return [stream([k, ("block_allreduce", 9)]) for k in (("gemm", 100), ("scan", scan))]

    assert why(compare(side(500), side(700))) == "100% of the lost time is in `scan`."


@pytest.mark.parametrize("later", [20, 100])
def test_two_files_of_one_rank_are_no_team(tmp_path, later):
    for side, gaps in ("base", (5, 5)), ("head", (5, later)):
        (tmp_path / side).mkdir()
        for rank, cycle in (0, 0), (0, 1), (1, 0), (1, 1):
            events = stream([("gemm", 100), ("ncclDevKernel_Generic", 10), (None, gaps[cycle])])
            document = {"distributedInfo": {"rank": rank}, "traceEvents": events}
            (tmp_path / side / f"{rank}.{cycle}.json").write_text(json.dumps(document))
    comparison = compare_files([tmp_path / "base", tmp_path / "head"], None, Config())
    timelines = comparison.profiles[0].timelines
    assert timelines.base.launches == timelines.head.launches == 80
    assert why(comparison).startswith("The kernels are as fast, but the GPU is idle")


def test_a_kernel_that_stays_hidden_behind_another_is_not_blamed(compare):
    def side(gemm, fetch):
        return [
            stream([("gemm", gemm), (None, 9)]) + stream([("f", fetch), (None, gemm + 9 - fetch)])
        ]

    assert why(compare(side(1000, 100), side(1200, 900))) == "100% of the lost time is in `gemm`."


@pytest.mark.parametrize(
    ("chosen", "swap"),
    [
        ("bbbbb", " The kernel `b` runs in place of `a`."),
        ("annnb", ""),
        ("abbbb", ""),
        ("anbbb", ""),
    ],
)
def test_a_kernel_that_takes_over_calls_at_the_same_speed_loses_nothing(compare, chosen, swap):
    def side(gemms, attention):
        return [stream([*((name, 200) for name in gemms), ("attention", attention)])]

    said = why(compare(side("aaaab", 1000), side(chosen, 1300)))
    assert said == f"100% of the lost time is in `attention`.{swap}"


@pytest.mark.parametrize("took", [60, 150])
def test_a_kernel_renamed_at_the_same_speed_shares_no_blame_with_a_new_one(compare, took):
    base, head = [("gemm<64>", 100)], [("gemm<128>", 100), ("transpose", took)]
    assert why(compare([stream(base)], [stream(head)])) == (
        "100% of the lost time is in `transpose`. It is not launched on base."
        " The kernel `gemm<128>` runs in place of `gemm<64>`."
    )


def test_a_slower_choice_is_told_though_base_launches_that_kernel_too(compare):
    base, head = [("fast", 100), ("generic", 300)], [("generic", 300)] * 2
    said = why(compare([stream(base)], [stream(head)]))
    assert said == "100% of the lost time is in `generic`. It runs in place of `fast`."


@pytest.mark.parametrize(
    ("gone", "new", "is_swap"),
    [
        ([("gemm", 100)] * 4, [("fill", 2)], False),
        ([("fill", 2)], [("gemm", 100)] * 4, False),
        ([("batched", 200)], [("gemm", 100)] * 4, True),
        ([("tuned", 20)], [("naive", 900)], True),
    ],
)
def test_a_new_kernel_replaces_only_one_whose_work_it_may_do(compare, gone, new, is_swap):
    base, head = [*gone, ("attention", 500)], [*new, ("attention", 1000)]
    assert ("in place of" in why(compare([stream(base)], [stream(head)]))) == is_swap


@pytest.mark.parametrize("numbers", [[1], [1, 2]])
def test_compiled_kernels_that_a_new_one_renumbers_lose_nothing(compare, numbers):
    base = [(f"triton_red_fused_norm_{n}", 300 * n) for n in numbers]
    head = [(f"triton_red_fused_norm_{n + 1}", 300 * n) for n in numbers]
    said = why(compare([stream(base)], [stream([("triton_poi_fused_clone_1", 99), *head])]))
    assert said.startswith("100% of the lost time is in `triton_poi_fused_clone_1`. It is not")


@pytest.mark.parametrize(
    ("kernels", "steps", "verdict"),
    [(6, 15, "incomparable"), (6, 20, "regressed"), (4, 20, "improved")],
)
def test_a_trace_of_fewer_steps_is_no_gain(compare, kernels, steps, verdict):
    base = stream([(f"k{n}", 100) for n in range(6)])
    head = stream([(f"k{n}", 120) for n in range(kernels)], steps)
    assert {row.verdict for row in compare([base], [head]).rows} == {verdict}


@pytest.mark.parametrize(
    ("norm", "said"),
    [
        (10, "100% of the lost time is because kernels overlap less: together they take 4.200 ms"),
        (11, "99% of the lost time is because kernels overlap less: together they take 4.220 ms"),
        (310, "75% of the lost time is in `norm`."),
    ],
)
def test_overlap_that_was_lost_is_not_laid_to_a_kernel(compare, norm, said):
    base = stream([("gemm", 100), ("norm", 10)]) + stream([("attention", 100), (None, 10)])
    head = stream([("gemm", 100), ("attention", 100), ("norm", norm)])
    assert why(compare([base], [head])).startswith(said)
