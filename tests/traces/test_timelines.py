"""`benchbot compare` on torch.profiler's traces: kernels, copies or idle time."""

import gzip
import json
import subprocess
import sys
from codecs import BOM_UTF8

import pytest

from benchmarks.causes.timelines import SENTENCES, is_right, plant
from bot.commands.compare import compare_files
from bot.commands.compare_traces import read_given
from bot.config import Config
from bot.errors import InputError
from bot.report.context import Context
from bot.report.digest import Digest
from bot.report.files import write_reports
from bot.report.why import as_text
from bot.trace_results import Profile, Timeline, Timelines
from bot.traces import json_files
from bot.traces.split import compare_traces, split_loss, timeline_beside
from tests.report.rendering import Page
from tests.support.traces import summed, torch_trace, trace


def document(*events):
    """Each event is its category, GPU, start and duration."""
    keys = "cat", "pid", "ts", "dur"
    listed = [{"name": "k", **dict(zip(keys, each, strict=True))} for each in events]
    return json.dumps({"traceEvents": listed})


def in_steps(kernels):
    """50 steps of these kernels, each with its name and duration and then an idle gap."""
    events, now = [], 1
    for name, took in kernels * 50:
        events.append({"cat": "kernel", "name": name, "pid": 0, "ts": now, "dur": took})
        now += took + 200
    return json.dumps({"traceEvents": events})


@pytest.fixture
def compare(tmp_path):
    def compare(head, base=None):
        paths = tmp_path / "base.json", tmp_path / "head.json"
        for path, text in zip(paths, (base or torch_trace(), head), strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return compare_files(paths, None, Config())

    return compare


def why(comparison):
    return as_text(Digest(comparison, Context()).why)


@pytest.mark.parametrize("gap", [1, 4000])
@pytest.mark.parametrize("kind", SENTENCES)
def test_a_planted_slowdown_gets_its_sentence_however_busy_the_gpu_is(compare, kind, gap):
    base = torch_trace(gap=gap)
    head = json.dumps({"traceEvents": plant(json.loads(base)["traceEvents"], kind, 0.1)})
    said = why(compare(head, base))
    assert is_right(kind, "gemm<64>", said), said


@pytest.mark.parametrize(
    ("head", "said"),
    [
        ({"gemm": 303, "gap": 101}, ""),
        ({"gemm": 200}, ""),
        (
            {"gemm": 200, "gap": 400},
            "The kernels take less time, but the GPU is idle for 7.600 ms,"
            " against 1.900 ms on base.",
        ),
        (
            {"gemm": 400, "name": "gemm<32>"},
            "100% of the lost time is in `gemm<32>`. It runs in place of `gemm<64>`.",
        ),
        ({"name": "gemm<32>"}, "The kernel `gemm<32>` runs in place of `gemm<64>`."),
        (
            {"gemm": 360, "copies": 2, "gap": 140},
            "The lost time is spread over kernels (41%), copies (34%), idle time (26%).",
        ),
    ],
)
def test_a_cause_is_named_only_if_it_holds_most_of_the_loss(compare, head, said):
    assert why(compare(torch_trace(**head))) == said


@pytest.mark.parametrize("others", [[("relu", 20)], []])
def test_calls_that_go_to_another_kernel_are_not_less_work(compare, others):
    base, head = [("small", 100)] * 2, [("small", 100), ("large", 180)]
    said = why(compare(in_steps(head + others), in_steps(base + others)))
    assert said == "100% of the lost time is in `large`. It is not launched on base."


def test_calls_that_were_batched_lose_no_time(compare):
    base, head = [("gemm", 100), ("gemm", 100), ("relu", 20)], [("gemm", 150), ("relu", 20)]
    said = why(compare(in_steps(head), in_steps(base)))
    assert said == "There are 100 launches of kernels, against 150 on base."


def test_a_slower_kernel_in_a_fixed_time_loop_is_not_passed(compare):
    comparison = compare(in_steps([("gemm", 4000)]), in_steps([("gemm", 2000)] * 2))
    assert {row.verdict for row in comparison.rows} == {"incomparable"}


def test_a_long_kernel_that_grew_a_little_can_hold_most_of_the_loss(compare):
    base, head = [("gemm", 10000), ("relu", 100)], [("gemm", 10150), ("relu", 220)]
    said = why(compare(in_steps(head), in_steps(base)))
    assert said == "56% of the lost time is in `gemm`, and 44% in `relu`."


def test_fewer_and_larger_calls_are_set_against_base_as_it_was(compare):
    said = why(compare(in_steps([("gemm", 900)]), in_steps([("gemm", 100)] * 3)))
    assert (
        said == "100% of the lost time is in `gemm`. It is launched 50 times, against 150 on base."
    )


@pytest.mark.parametrize(("slowdown", "lost"), [(0.2, 20), (1.4, 70)])
def test_the_rounds_tell_larger_calls_from_a_fixed_time(slowdown, lost):
    base, head = summed({"gemm": (100, 1)}), summed({"gemm": (50, 2.4)})
    profile = compare_traces(Profile("", "", "", slowdown=slowdown), base, head)
    assert profile.lost == pytest.approx(lost)


@pytest.mark.parametrize(("slowdown", "cause"), [(0.05, "kernels"), (0.5, None)])
def test_a_trace_must_account_for_what_the_rounds_measured(slowdown, cause):
    timelines = Timelines(Timeline(kernels=1, idle=1), Timeline(kernels=1.05, idle=1))
    assert split_loss(timelines, slowdown, 0.02).cause == cause


def test_kernels_and_copies_together_spare_the_host_a_profile():
    timelines = Timelines(Timeline(1, 1, 1), Timeline(1.4, 1.4, 1.3))
    split = split_loss(timelines, 0.35, 0.02)
    assert (split.cause, split.blames_gpu) == (None, True)


@pytest.mark.parametrize(
    ("new", "swapped"), [("gemm<32>", ("gemm<64>", "gemm<32>")), ("layer_norm", None)]
)
def test_of_several_kernels_that_are_gone_only_a_like_one_was_replaced(new, swapped):
    base = summed({"attention": (4, 3), "gemm<64>": (8, 1)})
    head = summed({"flash": (4, 1), new: (8, 3)})
    assert compare_traces(Profile("", "", ""), base, head).swapped == swapped


def rocprof_json(gemm, symbol=7):
    def took(start, time):
        return {"start_timestamp": 10**18 + start, "end_timestamp": 10**18 + start + time}

    launch = {"dispatch_info": {"kernel_id": 7}}
    records = {"kernel_dispatch": [took(2000, gemm) | launch], "memory_copy": [took(0, 1000)]}
    symbols = [{"kernel_id": symbol, "kernel_name": "_Z4gemmPf.kd"}]
    process = {"kernel_symbols": symbols, "buffer_records": records}
    return json.dumps({"rocprofiler-sdk-tool": [process]})


def test_rocprofv3s_json_is_a_trace_too(compare):
    comparison = compare(rocprof_json(6000), rocprof_json(4000))
    assert why(comparison) == "100% of the lost time is in `gemm`."
    assert comparison.profiles[0].timelines.head == Timeline(6e-6, 1e-6, 1e-6, 1, 1)


def test_a_process_that_rocprofv3_wrote_in_two_formats_counts_once(tmp_path):
    for process in "7", "8":
        (tmp_path / f"{process}_kernel_trace.csv").write_text(trace({"gemm": (1, 4)}))
    (tmp_path / "7_results.json").write_text(rocprof_json(4000))
    assert read_given(tmp_path).trace.timeline.launches == 2


def test_a_format_that_the_user_names_reads_the_rows(tmp_path):
    (path := tmp_path / "t.json").write_text(document(("cpu_op", 0, 1, 5)))
    assert read_given(path, has_format=True) is None


def test_result_files_are_compared_without_numpy(tmp_path):
    result = {"name": "a", "run_type": "iteration", "real_time": 1, "time_unit": "ns"}
    (path := tmp_path / "r.json").write_text(json.dumps({"context": {}, "benchmarks": [result]}))
    argv = [sys.executable, "-X", "importtime", "-m", "bot", "compare", path, path]
    imported = subprocess.run(argv, capture_output=True, text=True, check=True).stderr
    assert "bot.traces.files" in imported
    assert "numpy" not in imported


def test_streams_and_gpus_that_overlap_count_once(tmp_path):
    first = ("kernel", 0, 10, 4), ("kernel", 0, 12, 4), ("gpu_memcpy", 0, 15, 3)
    others = ("kernel", 0, 20, 1), ("kernel", 1, 11, 2), ("cpu_op", 9, 1, 99), ("kernel", 0, 0, 0)
    (path := tmp_path / "t.json").write_text(document(*first, *others))
    expected = Timeline(7e-6, 2e-6, 2e-6, launches=4, copy_calls=1, hidden_copies=1e-6)
    assert read_given(path).trace.timeline == expected


def with_copy(kernel=500, copy=400, copy_at=0):
    return document(("kernel", 0, 1, kernel), ("gpu_memcpy", 0, 1 + copy_at, copy))


@pytest.mark.parametrize(
    ("head", "whole", "exposed"),
    [({"copy_at": 500}, "400.0", "400.0"), ({"copy": 700}, "700.0", "200.0")],
)
def test_copies_beside_kernels_take_their_whole_time(compare, head, whole, exposed):
    assert why(compare(with_copy(**head), with_copy())) == (
        f"100% of the lost time is in copies, which take {whole} µs, against 400.0 µs on base."
        f" They run with no kernel beside them for {exposed} µs, against 0 µs on base."
    )


def test_what_takes_the_place_of_faster_kernels_is_no_loss(compare):
    assert why(compare(with_copy(kernel=300), with_copy())) == ""
    assert why(compare(torch_trace(gemm=200, gap=200))) == ""


def test_a_long_pause_on_both_sides_hides_no_slower_kernel(compare):
    def paused(pause, took):
        steps = (("kernel", 0, pause + n * took, took) for n in range(50))
        return document(("kernel", 0, 1, 1), *steps)

    assert why(compare(paused(900_000, 120), paused(600_000, 100))).startswith("100% of the lost")


@pytest.mark.parametrize("steps", [2, 5, 11, 12, 40])
def test_long_gaps_between_steps_are_idle_time_however_few(compare, steps):
    base = torch_trace(steps, gemm=10_000, gap=60_000)
    comparison = compare(torch_trace(steps, gemm=11_000, gap=120_000), base)
    assert {row.key.name: row.verdict for row in comparison.rows}["GPU timeline"] == "regressed"
    assert "of the lost time no kernel runs" in why(comparison)
    assert comparison.profiles[0].timelines.head.idle == pytest.approx(0.12 * (steps - 1))


@pytest.mark.parametrize("loading", ["gpu_memcpy", "kernel"])
def test_loading_in_shards_is_still_a_pause(tmp_path, loading):
    shards = [(loading, 0, 1 + n * 200_000, 1) for n in range(3)]
    work = [("kernel", 0, 600_001 + n * 100, 100) for n in range(50)]
    (path := tmp_path / "t.json").write_text(document(*shards, *work))
    read = read_given(path).trace
    assert timeline_beside(read, read).idle == pytest.approx(0, abs=1e-8)


def test_set_up_between_the_repetitions_of_a_fixed_time_loop_is_a_pause(compare):
    def repeated(calls, took):
        starts = (1 + each * 900_000 + n * took for each in range(3) for n in range(calls))
        return document(*(("kernel", 0, start, took) for start in starts))

    assert why(compare(repeated(40, 125), repeated(50, 100))) == "100% of the lost time is in `k`."


@pytest.mark.parametrize("saved", [gzip.compress, lambda data: BOM_UTF8 + data])
def test_a_trace_reads_alike_however_it_was_saved(compare, saved):
    head = torch_trace(gemm=400)
    assert compare(saved(head.encode())).profiles == compare(head).profiles


@pytest.mark.parametrize(
    ("head", "message"),
    [
        (torch_trace()[:-99], "it is not a whole trace"),
        (gzip.compress(torch_trace().encode())[:-20], "gzip data is damaged or cut short"),
        (document(("kernel", 0, 1, -5)), "an event has an impossible time"),
        (document(("kernel", 0, None, 5)), "an event has no start"),
        (document(("kernel", 0, "soon", 5)), "it is not a whole trace"),
        (document(("cpu_op", 0, 1, 5)), "it holds no kernel; profile with ProfilerActivity.CUDA"),
        (rocprof_json(5, symbol=8), "a dispatch names no kernel"),
        (torch_trace(steps=300), "past the limit of 2 GiB or 1,000 objects; trace fewer steps"),
    ],
    ids=lambda _: "",
)
def test_a_bad_trace_is_refused_with_its_cause(compare, monkeypatch, head, message):
    monkeypatch.setattr(json_files, "MAX_EVENTS", 1000)
    with pytest.raises(InputError, match=f"head.json: .*{message}"):
        compare(head)


def test_the_reports_have_the_timeline(compare, tmp_path):
    write_reports(compare(torch_trace(norms=3)), Context(), tmp_path)
    (profile,) = json.loads((tmp_path / "report.json").read_text())["profiles"]
    wanted = {"kernels": 0.009, "copies": 0.001, "idle": 0.0019, "launches": 80}
    assert wanted.items() <= profile["timeline"]["head"].items()
    assert "60 → 80" in Page((tmp_path / "report.html").read_text()).text
