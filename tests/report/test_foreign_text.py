"""No name, unit, reason or output can become markup, a link, a mention or a command."""

import re

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from bot.compare.result import Column, RunnerSummary
from bot.report.comment import render_comment
from bot.report.context import Context, OtherSuite
from bot.report.files import write_reports
from bot.report.markdown import code, fence, prose
from bot.results import Machine
from tests.report.cases import budget, comparison, detail, failure, row
from tests.report.rendering import Page, printed, to_html

PIECES = [
    *"|\\`*_~<>&![]()#$: \n\r\ta1-=.\x00\x85\u2028\ud800",
    *(
        "``",
        "```",
        "`a b`",
        "`" * 300,
        "\n\n",
        "~~~",
        "**b**",
        "_i_",
        "&lt;",
        "<!--",
        "<b>",
        "</details>",
    ),
    *("</code>", "</script>", "@octocat", "#12", "GH-12", "deadbeef", ":smile:", "[x](y)", "[^1]"),
    *("http://example.com", "www.example.com", "me@example.com", "\x1b[2J", "\x1b]0;x\x07", "\x9b"),
    *("::error::", "\n ::error::", "##[error]", "#\u200b#[error]", ":\x1b[0m:error::"),
]
foreign = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)
LINKED = re.compile(r"@\w|#\d|gh-\d|deadbeef|:\w+:|\$", re.IGNORECASE)


def everywhere(text):
    """A report with `text` in every place that takes foreign text."""
    columns = [Column(text, "reference", text), Column(text, "candidate", text)]
    own = {"metric": text, "unit": text, "group": text, "reason": text, "place": (text,) * 3}
    own["labels"] = {text: [text, f"x{text}"]}
    machine = Machine(text, text, 1, 1, text, text, text, text)
    context = Context(text, text, other_suites=[OtherSuite(text, text, text, text)])
    return comparison(
        row(text, 1.0, 2.0, verdict="regressed", bounds=[(1.0, 2.0), None], **own),
        row(text, 0.0, 2.0, verdict="inconclusive", **own),
        columns=columns,
        failures=[failure(text, text, each, text, f"x\n{text}") for each in columns],
        budgets=[budget(text, False, text, text, text)],
        runners=[RunnerSummary(text, machine, 1.0), RunnerSummary("b", machine, 1.0)],
        details=[detail(text, env={text: text}, output=f"x\n{text}", variant=text, retries=1)],
        warnings=[text],
    ), context


def structure(page):
    return [tag for tag in page.tags if tag not in ("code", "sub")]


def assert_no_command(text):
    assert "##[" not in text.replace("\u200b", "")
    assert not any(line.lstrip().startswith("::") for line in text.splitlines())
    assert not re.search("[\x00-\x08\x0b-\x1f\x7f-\x9f]", text)


@pytest.fixture(scope="module")
def clean():
    return structure(Page(to_html(render_comment(*everywhere("x")))))


@given(foreign)
@example("".join(PIECES))
@example("a\\|b")
def test_the_comment_keeps_its_structure(clean, text):
    comment = render_comment(*everywhere(text))
    page = Page(to_html(comment))
    assert structure(page) == clean
    assert not LINKED.search(page.text)
    assert_no_command(comment)


@settings(max_examples=1000)
@given(foreign)
def test_a_cell_stays_a_cell(text):
    cells = f"| {prose(text, in_table=True)} | {code(text, in_table=True)} | end |"
    page = Page(to_html(f"|a|b|c|\n|-|-|-|\n{cells}\n\n{fence(text)}\n\nlast"))
    assert structure(page) == [
        "table",
        "thead",
        "tr",
        *["th"] * 3,
        "tbody",
        "tr",
        *["td"] * 3,
        "pre",
        "p",
    ]
    assert page.text.split()[-2:] == ["end", "last"]
    assert not LINKED.search(page.text)


@pytest.mark.parametrize("name", ["BM<float>/8", "a|b", "a\\|b", "`a`", "*x* ~y~ @z", "a\\"])
def test_a_name_is_shown_as_it_is(name):
    assert name in Page(to_html(render_comment(comparison(row(name)), Context()))).code


def test_only_the_words_that_need_it_become_code():
    assert prose("ask @me, or set `better` in `rows:`.") == "ask `@me`, or set `better` in `rows:`."


@settings(max_examples=200)
@given(foreign)
def test_the_terminal_gets_no_escape_and_no_workflow_command(text):
    ours = re.compile(r"\x1b\[(0|1|31|32|33)m")
    assert_no_command(ours.sub("", printed(*everywhere(text))))


def test_foreign_colours_are_dropped_from_the_terminal():
    assert "\x1b[31mred" not in printed(*everywhere("\x1b[31mred"))


def test_the_page_keeps_its_structure(tmp_path):
    def tags(text):
        report, context = everywhere(text)
        report.rows *= 300
        write_reports(report, context, tmp_path)
        return Page((tmp_path / "report.html").read_text(encoding="utf-8")).tags

    hostile, plain = (
        [t for t in tags(text) if t not in ("small", "code", "wbr")]
        for text in ("".join(PIECES), "x")
    )
    assert hostile == plain
