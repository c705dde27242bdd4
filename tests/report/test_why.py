"""The "Why" line claims what was measured, and no more."""

import json
from dataclasses import replace

import pytest

from bot.compare import gate
from bot.kernel_results import Kernel, KernelChange, KernelDiff, SuiteKernels
from bot.report.comment import render_comment
from bot.report.digest import Digest
from bot.report.files import write_reports
from bot.report.headline import status_line
from bot.report.why import as_text
from bot.trace_results import Profile, Timeline, Timelines
from bot.traces.split import compare_traces
from tests.report.cases import CONTEXT, comparison, detail, row, steady
from tests.report.rendering import Page, printed, to_html
from tests.report.test_first_screen import visible
from tests.support.traces import summed

TILE, COPY = "void blas::sgemm_tile<128, 64>(float*)", "copy(float*)"
SLOWER = row("sgemm/4096", 1.0, 1.3, verdict="regressed")
SPILLS = {"vgpr_spills": 40, "scratch": 164, "occupancy": 3}
BEFORE, AFTER = {TILE: (10, 80), COPY: (10, 20)}, {TILE: (10, 104), COPY: (10, 21)}


def change(name=TILE, **figures):
    base = Kernel(name, name, "gfx942", "k.so", 128, 0, 16, 0, 0, 0, 0, 4, 900, "vgprs")
    return KernelChange(base, replace(base, **figures))


GONE = KernelChange(change().base, None)


def kernels(*changes, suite="gemm", **fields):
    return [SuiteKernels("mi300", suite, KernelDiff(5, list(changes)), **fields)]


def traced(base=BEFORE, head=AFTER, compared=True):
    traces = summed(base), summed(head)
    profile = compare_traces(Profile("mi300", "gemm", "sgemm", slowdown=0.3), *traces)
    for each in profile.kernels:
        each.compared = compared
    return [profile]


def why(*rows, **fields):
    return as_text(Digest(comparison(*rows, **fields), CONTEXT).why)


@pytest.mark.parametrize(
    ("found", "said"),
    [
        (
            kernels(change(**SPILLS)),
            " It now spills 40 registers, and its occupancy fell from 4 to 3.",
        ),
        (kernels(change(scratch=64)), " It now takes 64 bytes of scratch."),
        (
            kernels(change(vgprs=160, occupancy=3)),
            " It now takes 160 VGPRs (128 before), and its occupancy fell from 4 to 3.",
        ),
        (
            kernels(change(code_bytes=999)),
            " Its code changed, but its spills, scratch and occupancy are no worse.",
        ),
        (kernels(change(COPY, **SPILLS)), " Its code did not change."),
        (kernels(partial=True), ""),
        (kernels(GONE, partial=True), ""),
        (
            kernels(change(vgpr_spills=1, variant="tile 64x64")),
            " Its variant `tile 64x64` now spills 1 register.",
        ),
    ],
)
def test_the_trace_is_joined_with_the_kernels(found, said):
    line = why(SLOWER, kernels=found, profiles=traced())
    assert line == f"96% of the lost time is in `sgemm_tile<128, 64>`.{said}"


def test_kernels_that_grew_far_less_than_the_benchmark_are_not_its_cause():
    (profile,) = traced(head={TILE: (10, 150), COPY: (10, 20)})
    line = why(SLOWER, profiles=[replace(profile, slowdown=2.5)])
    assert line == "In a trace, the kernels took only 70.0% longer."


def test_a_figure_of_base_that_was_scaled_says_so():
    base, head = Timeline(0.1, 0, 0.02, 20), Timeline(0.05, 0, 0.07, 10)
    timelines = Timelines(base, head, scale=0.5)
    profile = Profile("mi300", "gemm", "sgemm", slowdown=1.0, per_call=True, timelines=timelines)
    assert "against 10.00 ms on base for as much work." in why(SLOWER, profiles=[profile])


def test_nothing_is_said_of_the_code_of_a_kernel_that_was_not_read():
    line = why(SLOWER, kernels=kernels(), profiles=traced(compared=False))
    assert line == "96% of the lost time is in `sgemm_tile<128, 64>`."


@pytest.mark.parametrize(
    ("head", "said"),
    [
        (
            {TILE: (10, 80), COPY: (10, 20.5)},
            "In a trace, the kernels took about as long or less. No kernel's code changed.",
        ),
        (
            {TILE: (10, 80), COPY: (10, 25)},
            "In a trace, the kernels took only 5.0% longer. No kernel's code changed.",
        ),
        (
            {TILE: (10, 80), COPY: (25, 20)},
            "100% of the lost time is in `copy`. It is launched 25 times, against 10 on base. "
            "Its code did not change.",
        ),
        (
            BEFORE | {"pad(int)": (10, 30)},
            "100% of the lost time is in `pad`. It is not launched on base.",
        ),
        (
            {TILE: (10, 92), COPY: (10, 38)},
            "60% of the lost time is in `copy`, and 40% in `sgemm_tile<128, 64>`. "
            "The code of `copy` did not change.",
        ),
    ],
)
def test_other_ways_to_lose_time(head, said):
    assert why(SLOWER, kernels=kernels(), profiles=traced(head=head)) == said


@pytest.mark.parametrize(
    ("found", "said"),
    [
        ([], ""),
        (kernels(suite="other"), ""),
        (kernels(), "No kernel's code changed."),
        (kernels(GONE, partial=True), "Of the kernels that could be read, none got worse."),
        (
            kernels(change(code_bytes=1)),
            "No kernel's spills, scratch or occupancy got worse. "
            "The code differs in `sgemm_tile<128, 64>`.",
        ),
        (
            kernels(*(change(f"k{n}()", vgpr_spills=n) for n in range(2, 6))),
            "`k5` now spills 5 registers. `k4` now spills 4 registers. 2 more kernels got worse.",
        ),
    ],
)
def test_without_a_trace_no_cause_is_claimed(found, said):
    assert why(SLOWER, kernels=found) == said


def test_a_trace_that_failed_is_a_note():
    failed = Profile("mi300", "gemm", "sgemm", problem="on head, exit status 1")
    line = why(SLOWER, kernels=kernels(), profiles=[failed])
    assert line == "No kernel's code changed. There is no trace: `on head, exit status 1`."


def test_a_green_report_speaks_only_of_kernels_that_got_worse():
    assert why(row("a"), kernels=kernels(change(code_bytes=1))) == ""
    advice = comparison(row("a"), kernels=kernels(change(**SPILLS)))
    assert gate.passes(advice)
    assert status_line(advice, "gemm") == "No regressions, 1 kernel worse, 1 unchanged"
    assert "**Why.** `sgemm_tile<128, 64>` now spills 40" in render_comment(advice, CONTEXT)


def test_fail_on_kernel_fails_only_the_suite_with_the_worse_kernel():
    found = kernels(change(**SPILLS)) + kernels(change(code_bytes=1), suite="scan")
    report = comparison(row("a"), kernels=found, gates={"gemm": ["kernel"], "scan": ["kernel"]})
    assert (gate.blockers(report)["gemm"], gate.blockers(report)["scan"]) == ({"kernel"}, set())
    shown = visible(render_comment(report, replace(CONTEXT, can_accept=True)))
    assert shown[1].startswith("🔴 **1 kernel worse**, 1 unchanged")
    assert "--suite gemm" in shown[-2]
    assert "/benchmark accept" in shown[-2]


def test_suites_that_share_a_build_list_a_kernel_once():
    found = kernels(change(**SPILLS)) + kernels(change(**SPILLS), suite="scan")
    table = Digest(comparison(kernels=found), CONTEXT).kernels.changes()
    assert table.title == "1 worse, 5 the same"


def test_100_cases_and_any_number_of_kernels_take_15_lines():
    rows = [row(f"slow/{i}", 1.0, 1.3, verdict="regressed") for i in range(20)]
    rows += *steady(10, "loud", verdict="inconclusive"), *steady(70)
    found = kernels(change(**SPILLS), *(change(f"k{n}()", scratch=8) for n in range(300)))
    report = comparison(*rows, details=[detail()], kernels=found, profiles=traced())
    comment = render_comment(report, CONTEXT)
    lines = visible(comment)
    assert len(lines) == 15
    assert sum(line.startswith("**Why.** 96%") for line in lines) == 1
    assert "… and 291 more." in comment


def test_long_names_keep_what_tells_them_apart():
    name = "void ck::kernel<ck::Layout<ck::Row, ck::Column>, float, float, 256, {}, true, true>()"
    slow, other = name.format("Tile<128>"), name.format("Tile<64>")
    profiles = traced({slow: (1, 10), other: (1, 5)}, {slow: (1, 20), other: (1, 5)})
    assert "is in `kernel<…, Tile<128>, …>`." in why(SLOWER, profiles=profiles)


def test_a_name_stays_text_in_every_view(tmp_path):
    name = "a`|<img/src=x>@someone[b]\n::error::\x1b[2J"
    found = kernels(change(name, **SPILLS, target="<img>", variant=name))
    report = comparison(SLOWER, kernels=found, profiles=traced({name: (1, 1)}, {name: (1, 2)}))
    write_reports(report, CONTEXT, tmp_path)
    comment = Page(to_html((tmp_path / "report.md").read_text()))
    page = Page((tmp_path / "report.html").read_text())
    for view in comment, page:
        assert "img" not in view.tags
        assert "@someone" not in view.text
        assert any("@someone" in each for each in view.code)
    assert "\n::" not in printed(report, CONTEXT)
    assert "\x1b[2J" not in printed(report, CONTEXT)


def test_the_files_have_every_kernel(tmp_path):
    found = kernels(change(**SPILLS), *(change(f"k{n}()", code_bytes=1) for n in range(50)))
    write_reports(comparison(SLOWER, kernels=found, profiles=traced()), CONTEXT, tmp_path)
    report = json.loads((tmp_path / "report.json").read_text())
    assert [each["status"] for each in report["kernels"]] == ["worse"] + 50 * ["changed"]
    assert report["kernel_counts"] == {"same": 5, "worse": 1, "changed": 50}
    sides = {"base": {"calls": 10, "time": 800}, "head": {"calls": 10, "time": 1040}}
    assert report["profiles"][0]["kernels"][0] == {"name": TILE, "lost": 240, **sides}
    page = Page((tmp_path / "report.html").read_text())
    assert {"copy", *(f"k{n}" for n in range(50))} <= set(page.code)
    assert "0 → 40" in page.text
