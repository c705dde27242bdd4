import re

import pytest

from bot.compare.result import RunnerSummary
from bot.report.comment import render_comment
from bot.report.context import Context
from tests.report.cases import MI300, budget, comparison, detail, failure, row, steady
from tests.report.rendering import printed

LINKED = Context(report_url="https://example.com/report")


def regressions(count):
    return [row(f"slow/{i}", 1.0, 1.1 + i / 100, verdict="regressed") for i in range(count)]


def test_output_goes_first_then_unchanged_rows_then_the_mildest_changes():
    report = comparison(
        *steady(30), *regressions(30), details=[detail(output="chatter " * 20 + "\nmore" * 19)]
    )
    marks = ["chatter", "`copy/29`", "`slow/0`", "`slow/29`"]
    seen, limit = [], 65_536
    while limit > 2000:
        comment = render_comment(report, LINKED, limit)
        assert len(comment) <= limit
        seen.append(sum(mark not in comment for mark in marks))
        assert all(mark in comment for mark in marks[seen[-1] :])
        assert ("Left out" in comment) == bool(seen[-1])
        limit = len(comment) - (1 if len(seen) == 1 else 600)
    assert sorted(set(seen)) == [0, 1, 2, 3]


def test_a_huge_report_fills_the_comment_worst_first_and_counts_the_rest():
    comment = render_comment(comparison(*steady(5000), *regressions(5000)), LINKED)
    assert 60_000 < len(comment) <= 65_536
    shown = re.findall(r"\| `slow/(\d+)`", comment)
    assert shown == [str(4999 - i) for i in range(len(shown))]
    assert f"5,000 unchanged cases, {5000 - len(shown):,} milder results" in comment
    assert "(https://example.com/report)" in comment


def test_every_part_can_be_too_long():
    long = "x" * 5000
    report = comparison(
        *regressions(3),
        *(row(f"{i}{long}", verdict="inconclusive", reason=long) for i in range(300)),
        failures=[failure(f"{i}{long}", long, output=long * 9) for i in range(300)],
        budgets=[budget(f"{i}{long}", i % 2 == 0, long, long, f"{i}{long}") for i in range(300)],
        runners=[RunnerSummary(f"runner{i}", MI300, 1.0) for i in range(256)],
        details=[detail(f"b{i}", command=long, output=long) for i in range(300)],
        warnings=[f"{i}{long}" for i in range(300)],
    )
    comment = render_comment(report, LINKED)
    assert len(comment) <= 65_536
    assert "`slow/0`" in comment
    assert comment.count("<details") == comment.count("</details>")
    assert "Left out for length" in comment


@pytest.mark.parametrize("limit", [10, 300, 700])
def test_any_limit_holds(limit):
    assert len(render_comment(comparison(*regressions(9)), LINKED, limit)) <= limit


def test_the_terminal_shows_the_worst_and_a_bounded_rest():
    text = printed(comparison(*steady(2000), *regressions(20)), LINKED)
    assert text.count("slow/") >= 20
    assert "1,970 more rows" in text
    assert len(text.splitlines()) < 70
