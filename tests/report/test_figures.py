import re
import shlex
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.report.details import Wanted, reproduce_command
from bot.report.digest import Digest
from bot.report.lines import sparkline
from bot.report.markdown import fence
from bot.report.ratios import percent
from bot.results import Target
from bot.shards import is_chosen
from tests.report.cases import BASE, CONTEXT, HEAD, comparison, row
from tests.report.rendering import Page, to_html

RATE = {"unit": "B/s", "better": "higher"}


def digest(*rows):
    return Digest(comparison(*rows), CONTEXT)


@pytest.mark.parametrize(
    ("values", "fields", "relative", "change"),
    [
        ((1.0, 2.0), {}, "50.0%", "2.0× slower"),
        ((2.0, 1.0), {"verdict": "improved"}, "200.0%", "2.0× faster"),
        ((2.0, 1.0), RATE, "50.0%", "2.0× slower"),
        ((1.0, 2.0), {**RATE, "verdict": "improved"}, "200.0%", "2.0× faster"),
        ((100.0, 110.0), {"unit": "B"}, "90.9%", "10.0% larger"),
        ((1e6, 1e6 + 1), {"unit": "", "threshold": 0}, "100.0%", "0.0001% higher, threshold 0%"),
        ((1.0, 0.6), {"verdict": "improved"}, "166.7%", "40.0% faster"),
        ((4.0, 1.0), {"interval": (-0.8, -0.6), **RATE}, "25.0%", "4.0× slower (2.5 to 5.0)"),
        ((4.0, 1.0), {"interval": (-1.0, -0.6), **RATE}, "25.0%", "4.0× slower"),
        ((0.0, 0.003), {}, "", "+3.000 ms"),
        ((0.0, 0.0), {"verdict": "unchanged"}, "", "same"),
        ((5.0, 0.0), RATE, "", "−100.0%"),
        ((-2.0, -1.0), {"unit": ""}, "", "+1"),
        ((1.0, 0.9), {"interval": (-0.12, -0.08), **RATE}, "90.0%", "10.0% slower (8.0 to 12.0)"),
    ],
)
def test_relative_perf_and_change(values, fields, relative, change):
    one = row("a", *values, **{"verdict": "regressed", "interval": None} | fields)
    line = digest(one).line(one)
    assert (line.relative, line.change) == (relative, change)


def test_geomean_counts_a_case_once():
    rows = [row("a", 1.0, 4.0), row("a", 4.0, 1.0, metric="bw", **RATE), row("b", 4.0, 1.0)]
    assert digest(*rows).geomean == "100.0%"


def test_geomean_is_not_decided_by_the_larger_suite():
    many = [row(f"a{i}", 4.0, 1.0) for i in range(50)]
    assert digest(*many, row("b", 1.0, 4.0, place=("mi300", "conv", "x"))).geomean == "100.0%"


def test_geomean_covers_matched_rows_only():
    others = [
        row("new", None, 9.0, verdict="new"),
        row("other gpu", 1.0, 9.0, verdict="incomparable"),
        row("zero", 0.0, 9.0, verdict="regressed"),
    ]
    assert digest(row("a", 1.0, 2.0), *others).geomean == "50.0%"
    assert digest(*others).geomean == ""


def test_groups_are_declared_or_leading_and_apart_by_place_and_worst_first():
    groups = digest(
        row("BM_copy/8", 2.0, 1.0),
        row("BM_copy<float>/8", 2.0, 1.0),
        row("BM_copy/8", 1.0, 1.0, place=("mi250", "gemm", "sgemm")),
        row("tests/test_a.py::test_b[8]", 4.0, 1.0),
        row("BM_copy/9", 1.0, 2.0, group="declared"),
    ).groups
    assert [(group.name, group.runner, len(group.rows)) for group in groups] == [
        ("declared", "mi300", 1),
        ("BM_copy", "mi250", 1),
        ("BM_copy", "mi300", 2),
        ("tests/test_a.py", "mi300", 1),
    ]


def test_the_worst_regression_is_first_whatever_its_direction():
    rows = [
        row("better", 9.0, 1.0, verdict="improved"),
        row("time up 60%", 1.0, 1.6, verdict="regressed"),
        row("rate halved", 2.0, 1.0, verdict="regressed", **RATE),
    ]
    assert [each.row.key.name for each in digest(*rows).notable] == [
        "rate halved",
        "time up 60%",
        "better",
    ]


def test_a_trend_shows_a_step_and_flattens_noise():
    assert sparkline([1.0, 1.0, 2.0], 0.02) == "▁▁█"
    assert set(sparkline([1.0, 1.002, 0.999], 0.02)) <= set("▄▅")
    assert sparkline([0.0, 0.0], 0.02) == "▅▅"


@given(st.text(st.sampled_from("a1 '\"\\$`|.*[(#:\n\x1bµ\u202e"), min_size=1))
def test_the_command_that_a_reader_copies_selects_the_row(name):
    command = reproduce_command(comparison(), [Wanted("mi300", "gemm", "sgemm", f"N={name}", name)])
    *_, option, glob, other, pattern, keep = shlex.split(Page(to_html(fence(command))).code[0])
    assert (option, other, keep) == ("--benchmark", "--filter", "--keep")
    assert is_chosen(Target("gemm", "sgemm", f"N={name}"), [glob])
    assert not is_chosen(Target("gemm", "dgemm", f"N={name}"), [glob])
    assert re.search(pattern, name)
    assert not re.search(pattern, f"{name}0")


def test_the_command_leaves_an_uncommitted_head_to_the_working_tree():
    dirty = comparison(columns=[BASE, replace(HEAD, dirty=True)])
    command = reproduce_command(dirty, [Wanted("default", "gemm")], ["--in-place"])
    assert command == f"benchbot run --in-place --base {BASE.commit[:12]} --suite gemm --keep"


@pytest.mark.parametrize(
    ("share", "text"),
    [(2e-8, "+0.000002"), (-4.2e-4, "−0.04"), (-3e-16, "+0.0"), (2e4, "+2,000,000")],
)
def test_a_percentage_has_no_exponent(share, text):
    assert percent(share, "+") == text
