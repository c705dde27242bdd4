"""Trailers, labels, paths and commands, apart from GitHub."""

import re

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from bot.config import parse_config
from bot.errors import InputError
from bot.github.commands import Accept, Help, Measure, find_command, parse_arguments
from bot.github.directives import read_directives
from bot.github.selection import select_for_change, select_for_command
from tests.support import kernels

SETTINGS = kernels.config(
    runners=kernels.TWO_RUNNERS,
    presets={"quick": ["scan", "mi250"]},
    suites={
        "gemm": kernels.suite("gemm", paths=["./src/gemm/**", "include/*.h", "!*.md"]),
        "scan": kernels.suite("scan"),
        "llm": kernels.suite("llm", paths=[], runners=["mi300"]),
    },
)
CONFIG = parse_config(yaml.safe_dump(SETTINGS, sort_keys=False).encode(), "config")


def brief(selection):
    """`gemm` is the suite on all its runners, and `gemm@mi300` on that one only."""
    return " ".join(
        suite if runners == CONFIG.runners_of(suite) else f"{suite}@{','.join(runners)}"
        for suite, runners in selection.runners_by_suite.items()
    )


def select(description="", labels=(), files=("src/gemm/a.hip",)):
    return select_for_change(CONFIG, read_directives(description, labels), files)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (["src/gemm/deep/a.hip", "src/scan/b"], "gemm scan"),
        (["include/a.h"], "gemm"),
        (["include/deep/a.h", "src/gemm/notes.md", "src/gemm2/a", "old/src/gemm/a"], ""),
    ],
)
def test_paths(files, expected):
    assert brief(select(files=files)) == expected


@pytest.mark.parametrize(
    ("description", "labels", "expected"),
    [
        ("ci-exactly: scan,llm", [], "scan llm"),
        ("CI-Exactly:  SCAN; `llm` ", [], "scan llm"),
        ("ci-exactly:", [], ""),
        ("ci-exactly: all", [], "gemm scan llm"),
        ("ci-exactly: llm\nci-exactly: scan", [], "scan"),
        ("ci-exactly: mi250", [], "gemm@mi250 scan@mi250"),
        ("ci-exactly: gemm, mi300", [], "gemm@mi300"),
        ("ci-exactly: quick", [], "scan@mi250"),
        ("ci-extra: llm, unknown", [], "gemm llm"),
        ("ci-extra: all\nci-skip: gemm", [], "scan llm"),
        ("ci-skip: mi250", [], "gemm@mi300"),
        ("ci-skip: all", [], ""),
        ("skip-ci: only docs", ["benchmarks:llm"], ""),
        ("", ["ci-exactly:scan", "ci-exactly: llm", "bug"], "scan llm"),
        ("", ["ci-exactly:scan,llm"], "scan llm"),
        ("ci-exactly: scan", ["ci-exactly:llm"], "scan llm"),
        ("ci-exactly: scan", ["benchmarks:llm"], "scan llm"),
        ("", ["Benchmarks:quick"], "gemm scan@mi250"),
        ("", ["benchmarks:mi250", "benchmarks:llm"], "gemm scan@mi250 llm"),
    ],
)
def test_trailers_and_labels(description, labels, expected):
    selection = select(description, labels)
    assert (brief(selection), selection.conflict) == (expected, None)


@pytest.mark.parametrize(
    ("description", "labels", "conflict"),
    [
        ("skip-ci: x\nci-extra: scan", [], "skip-ci cannot be combined with ci-extra"),
        ("skip-ci: x", ["ci-exactly:scan"], "skip-ci cannot be combined with ci-exactly"),
        ("ci-extra: llm", ["ci-exactly:scan"], "ci-exactly cannot be combined with ci-extra"),
        ("ci-extra: scan\nci-skip: Scan", [], "'scan' is in both"),
        ("ci-exactly: all, scan", [], "'all' must stand alone"),
    ],
)
def test_conflicts(description, labels, conflict):
    selection = select(description, labels)
    assert conflict in selection.conflict
    assert not selection.pairs


@pytest.mark.parametrize(
    "around",
    [
        "Words.\r\n{}\r\nMore words.",
        "{}\n\nSigned-off-by: someone",
        "<!-- template -->\n{} <!-- why -->\n<!-- more\n-->",
        "- a list\n{}\n---",
        "<details>\n\ntext\n\n</details>\n  {}",
        "```\ncode\n```\n{}",
        "A comment starts with `<!--`.\n\n{}",
        "A lone ` tick.\n\n{}\n\nAnd ` another.",
    ],
)
def test_a_line_of_its_own_counts_anywhere(around):
    assert brief(select(around.format("ci-exactly: llm"))) == "llm"
    assert find_command(around.format("/benchmark llm")) == "llm"


@pytest.mark.parametrize(
    "around",
    [
        "```\n{}\n```",
        "~~~~text\n~~~\n{}\n~~~~",
        "```\n{}",
        "1. Type:\n   ```\n   {}\n   ```",
        "Type:\n\n    {}",
        "> {}",
        "`{}`",
        "See `this\n{}\nhere`.",
        "<!--\n\n{}\n\n-->",
        "Words <!-- and\n{}\n-->",
        "<pre>\n{}\n</pre>",
        "<blockquote>\n\n{}\n\n</blockquote>",
        "Please use {}",
    ],
)
def test_code_quotes_and_comments_do_not_count(around):
    assert brief(select(around.format("ci-exactly: llm"))) == "gemm"
    assert find_command(around.format("/benchmark llm")) is None


def test_a_longer_word_is_no_command():
    assert find_command("/benchmarks\n/benchmark-all\n/benchmark/README.md") is None


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", Measure()),
        ("HELP", Help()),
        ("accept it's \"fine", Accept("it's \"fine")),
        ("gemm, scan --runner=mi300 --runner mi250", Measure(["gemm", "scan"], ["mi300", "mi250"])),
        (r"--filter BM_\d+#$", Measure(filter=r"BM_\d+#$")),
        ("--filter `a b,c`", Measure(filter="a b,c")),
        ("\N{EM DASH}filter \u201ca b\u201d", Measure(filter="a b")),
        ("--compare v1 --compare main:5", Measure(compare=["v1", "main:5"])),
    ],
)
def test_arguments(text, expected):
    assert parse_arguments(text) == expected


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("--filter", "needs a value"),
        ("--filter --runner x", "needs a value"),
        ("--filter 'a", "not closed"),
        ("--filter a --filter b", "twice"),
        ("--filter a{99999999999999999999}", "not a regular expression"),
        ("x" * 1001, "1,000 characters"),
    ],
)
def test_bad_arguments(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_arguments(text)


@given(st.text(alphabet="ab \\'\"`$|#,", min_size=1))
def test_the_line_to_paste_means_what_was_typed(pattern):
    command = Measure(["gemm"], ["mi300"], re.escape(pattern), ["v1"])
    assert parse_arguments(command.arguments) == command


@pytest.mark.parametrize(
    ("arguments", "description", "expected"),
    [
        ("", "", "gemm scan llm"),
        ("", "ci-extra: scan", "gemm scan"),
        ("", "ci-skip: scan", "gemm llm"),
        ("", "skip-ci: docs", "gemm scan llm"),
        ("", "ci-exactly: build_packages", "gemm scan llm"),
        ("GEMM", "ci-exactly: scan\nci-skip: llm", "gemm"),
        ("quick", "", "scan@mi250"),
        ("--runner MI250", "ci-exactly: gemm,llm", "gemm@mi250"),
    ],
)
def test_commands(arguments, description, expected):
    asked = read_directives(description, [])
    assert (
        brief(select_for_command(select(description), asked, parse_arguments(arguments)))
        == expected
    )


def test_a_suite_on_a_runner_that_it_does_not_have_is_refused():
    with pytest.raises(InputError, match="selects no suite"):
        select_for_command(select(), read_directives("", []), Measure(["llm"], ["mi250"]))


def test_plan_shows_what_is_selected_and_why(project):
    project.write({"body.md": "ci-extra: lmm"}, SETTINGS)
    options = "--description-file", "body.md", "--label", "benchmarks:quick"
    assert project.benchbot("plan", *options, "./src/gemm/a.hip").stdout == (
        "Runs:\n"
        "  gemm on mi300, mi250\n"
        "  scan on mi250\n"
        "Because:\n"
        "  the change to src/gemm/a.hip selects gemm\n"
        "  ci-extra: 'lmm' is no suite, runner or preset; did you mean 'llm'?\n"
        "  ci-extra selects nothing\n"
        "  the label benchmarks:quick selects scan\n"
    )
    refused = project.benchbot("plan", "--description", "skip-ci: x\nci-skip: gemm")
    assert refused.returncode == 2
    assert "cannot be combined" in refused.stderr


PRIM = parse_config(
    b"""
suites:
  prim:
    paths: ["include/**"]
    benchmarks:
      scan: {run: x, paths: ["include/scan/**", bench/scan.cc]}
      sort: {run: x, paths: "include/sort/**"}
      size: {sizes: lib.so}
""",
    "config",
)


@pytest.mark.parametrize(
    ("files", "description", "touched"),
    [
        (["include/scan/a.h", "README.md"], "", {"prim": ["scan", "size"]}),
        (["bench/scan.cc"], "", {"prim": ["scan", "size"]}),
        (["include/scan/a.h", "include/sort/a.h"], "", {}),
        (["include/scan/a.h", "include/common.h"], "", {}),
        (["include/scan/a.h"], "ci-extra: prim", {}),
    ],
)
def test_a_benchmarks_paths(files, description, touched):
    selection = select_for_change(PRIM, read_directives(description, ()), files)
    assert (selection.names, selection.touched) == (["prim"], touched)


def test_plan_runs_a_whole_suite_for_a_changed_config_and_takes_full_paths(project):
    benchmarks = {name: {"run": "x", "paths": f"{name}/**"} for name in ("a", "b")}
    project.write(config={"suites": {"s": {"benchmarks": benchmarks}}})
    assert "s (a) on" in project.benchbot("plan", project.path / "a/x.h").stdout
    assert "s on" in project.benchbot("plan", "a/x.h", "./.github/benchbot.yml").stdout


@pytest.mark.parametrize("typed", ["ext/lib", "ext/lib/"])
def test_plan_takes_a_submodule_for_any_file_in_it(project, typed):
    suite = {"paths": "ext/lib/src/*.hip", "benchmarks": {"b": {"run": "x"}}}
    project.write(config={"suites": {"s": suite}})
    (project.path / "ext/lib").mkdir(parents=True)
    assert "the change to ext/lib/ selects s" in project.benchbot("plan", typed).stdout
