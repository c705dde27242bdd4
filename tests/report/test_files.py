import json
import math
import re
from pathlib import Path

import pytest

from bot.report.comment import render_comment
from bot.report.context import Context
from bot.report.files import read_templates, write_reports
from tests.report.cases import CASES, comparison, failure, row, steady
from tests.report.rendering import Page

MANUAL = (Path(__file__).parents[2] / "docs/reports.md").read_text(encoding="utf-8")


def example(language):
    return re.search(rf"```{language}\n(.*?)```", MANUAL, re.DOTALL)[1]


def written(folder, report, context=None):
    write_reports(report, context or Context(), folder)
    return {path.suffix: path.read_text(encoding="utf-8") for path in folder.glob("report.*")}


def strict_json(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_json_has_the_documented_fields_and_the_values(tmp_path):
    report = strict_json(written(tmp_path, CASES["red"]()[1])[".json"])
    documented = json.loads(example("json"))
    assert report.keys() == documented.keys()
    for part in ("columns", "rows", "suites", "failures", "budgets"):
        assert all(each.keys() == documented[part][0].keys() for each in report[part])
    worst = next(each for each in report["rows"] if each["name"] == "sgemm/4096")
    assert worst["values"] == [0.001317, 0.001402]
    assert worst["changes"] == [None, pytest.approx(0.0645, abs=1e-4)]
    assert (report["passed"], worst["verdict"], worst["confirmed"]) == (False, "regressed", True)


def test_no_report_holds_a_number_that_is_not_finite(tmp_path):
    wild = row("a", 1e-200, 1e200, verdict="regressed", interval=(math.nan, math.inf))
    files = written(tmp_path, comparison(wild, row("b\ud800", -1e200, 1e200)))
    first = strict_json(files[".json"])["rows"][0]
    assert (first["change"], first["interval"]) == (None, [None, None])
    assert not re.search(r"\b(inf|nan)\b", files[".md"])


@pytest.mark.parametrize("count", [0, 500, 1201])
def test_json_and_page_hold_every_row(tmp_path, count):
    lost = [row(f"lost/{i}", 1.0, None, verdict="failed") for i in range(2)]
    files = written(tmp_path, comparison(*steady(count), *lost, failures=[failure(None)]))
    names = {each["name"] for each in strict_json(files[".json"])["rows"]}
    assert len(names) == count + 2
    data = re.search(r'type="application/json">(.*?)</script>', files[".html"], re.DOTALL)[1]
    sent = (name for batch in strict_json(data)["rows"] for _, name, *_ in batch["rows"])
    assert names <= {*Page(files[".html"]).code, *sent}


@pytest.mark.parametrize("case", CASES)
def test_the_page_loads_nothing(tmp_path, case):
    context, report = CASES[case]()
    assert not re.search(r"\bsrc=|<link|url\(|@import", written(tmp_path, report, context)[".html"])


def test_the_manuals_template_changes_only_its_blocks(tmp_path):
    (tmp_path / "comment.md.j2").write_text("\ufeff" + example("jinja"), encoding="utf-8")
    comment = render_comment(CASES["red"]()[1], Context(templates=read_templates(tmp_path)))
    assert comment.startswith("## Benchmarks")
    assert "3 cases to look at" in comment
    assert "benchmark groups" not in comment


def test_a_template_need_not_escape_and_may_include_another(tmp_path):
    templates = {
        "comment.md.j2": "{% for line in summary %}{% include 'line.j2' %}{% endfor %}",
        "line.j2": "Row {{ line.name }}",
        "report.html.j2": "{{ lines[0].name }}",
    }
    files = written(tmp_path, comparison(row("<b>@me")), Context(templates=templates))
    assert (files[".md"], files[".html"]) == ("Row `<b>@me`", "&lt;b&gt;@me")


@pytest.mark.parametrize(
    ("name", "suffix"), [("comment.md.j2", ".md"), ("report.html.j2", ".html")]
)
@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{% if %}", "Expected an expression"),
        ("{{ nonsense }}", "is undefined"),
        ("{{ 1 // 0 }}", "by zero"),
        ("{% include 'gone.j2' %}", "no template gone.j2"),
        ("{{ report.__class__.__mro__ }}", "unsafe"),
        ("{{ report.comparison.rows.clear() }}", "unsafe"),
    ],
)
def test_a_broken_template_is_named_and_costs_no_report(
    tmp_path, caplog, name, suffix, line, cause
):
    text = written(tmp_path, comparison(row("kernel")), Context(templates={name: f"ok\n{line}"}))[
        suffix
    ]
    assert re.search(f"{name}:2: .*{cause}", text.replace("`", ""))
    assert f"{name}:2" in caplog.text
    assert "kernel" in text


def test_a_misnamed_template_is_pointed_out():
    comment = render_comment(comparison(), Context(templates={"coment.md.j2": ""}))
    assert "did you mean 'comment.md.j2'?" in comment.replace("`", "")


def test_a_missing_folder_has_no_templates(tmp_path):
    assert read_templates(tmp_path / "none") == {}
