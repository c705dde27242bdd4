"""What the manual shows is true: its configs load, its commands parse and its links resolve."""

import json
import os
import re
import shlex
import sys
from contextlib import suppress
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

import click
import pytest
import yaml
from markdown_it import MarkdownIt

from benchmarks.__main__ import NAMES
from bot.cli import main
from bot.config import parse_config
from bot.formats import check_format
from tests.support import kernels
from tests.support.project import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("examples/*/*.md")])
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
SYNOPSIS_MARKS = re.compile(r"\[(--[^]]*)\](?:\.\.\.|…)?")


class Piece(NamedTuple):
    page: Path
    #: A block's language, or `code`, `link` or `heading`.
    kind: str
    text: str

    def __str__(self):
        return f"{self.page.relative_to(ROOT)}: {self.text.strip().splitlines()[0][:50]}"


def pieces_of(page):
    tokens = MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))
    for before, token in zip([None, *tokens], tokens, strict=False):
        if token.type == "fence":
            yield Piece(page, token.info, token.content)
        if before and before.type == "heading_open":
            yield Piece(page, "heading", "".join(child.content for child in token.children))
        for child in token.children or ():
            if child.type == "code_inline":
                yield Piece(page, "code", child.content)
            elif target := child.attrs.get("href") or child.attrs.get("src"):
                yield Piece(page, "link", target)


PIECES = [piece for page in PAGES for piece in pieces_of(page)]


def of_kind(*kinds):
    return [piece for piece in PIECES if piece.kind in kinds]


def each_of(found):
    pieces = list(found)
    assert pieces, "the manual no longer holds such an example"
    return pytest.mark.parametrize("piece", pieces, ids=str)


def only(kind, holding):
    (piece,) = (each for each in of_kind(kind) if holding in each.text)
    return piece.text


def is_workflow(piece):
    return piece.text.startswith("# .github/workflows/")


def commands(program):
    """Each line of a shell block, and each span of code, that starts this program."""
    for piece in of_kind("console", "sh", "bash", "code"):
        prompt = r"\$ " if piece.kind == "console" else ""  # its other lines are output
        text = piece.text.replace("\\\n", "")
        for line in re.findall(rf"^{prompt}(?:\S*/)?({program} .*)", text, re.MULTILINE):
            yield piece._replace(text=line)


def arguments(line):
    words = shlex.split(line, comments=True)[1:]
    return list(takewhile(lambda word: word not in ("|", ">", "&&"), words))


def mappings(node):
    if isinstance(node, dict):
        yield node
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        yield from mappings(child)


@each_of([piece for piece in of_kind("yaml") if not is_workflow(piece)])
def test_a_config_loads(piece):
    config = parse_config(piece.text.encode(), str(piece))
    for suite in config.suites.values():
        for benchmark in suite.benchmarks.values():
            check_format(benchmark.format)


@each_of([piece for piece in of_kind("yaml") if is_workflow(piece)])
def test_a_workflow_uses_what_the_action_has(piece):
    for step in mappings(yaml.safe_load(piece.text)):
        if "/benchbot@" in step.get("uses", ""):
            assert step.get("with", {}).keys() <= ACTION["inputs"].keys()
    outputs = re.findall(r"\.(?:plan|report|benchbot)\.outputs\.([\w-]+)", piece.text)
    assert set(outputs) <= ACTION["outputs"].keys()


@each_of(commands("benchbot"))
def test_a_command_parses(piece, monkeypatch):
    monkeypatch.setattr(click.Path, "convert", lambda _type, path, *_: path)  # it need not exist
    # A sentence may name a command or an option and leave out its values.
    excused = (click.BadParameter, click.BadOptionUsage) if piece.kind == "code" else ()
    command, words = main, arguments(SYNOPSIS_MARKS.sub(r"\1", piece.text))
    while isinstance(command, click.Group) and words and not words[0].startswith("-"):
        name = words.pop(0)
        command = command.get_command(click.Context(command), name)
        assert command, f"there is no command {name}"
    with suppress(click.exceptions.Exit, click.exceptions.NoArgsIsHelpError, *excused):
        command.make_context("benchbot", words)


@each_of(commands("make"))
def test_a_make_target_exists(piece):
    target, *variables = arguments(piece.text)
    assert f"\n{target}:" in (ROOT / "Makefile").read_text()
    for variable in variables:
        if variable.startswith("ARGS="):
            assert variable.removeprefix("ARGS=").split()[0] in NAMES


@each_of([piece for piece in of_kind("link") if not urlsplit(piece.text).scheme])
def test_a_link_resolves(piece):
    path, _, anchor = unquote(piece.text).partition("#")
    target = (piece.page.parent / path).resolve() if path else piece.page
    assert target.exists()
    headings = [each.text.lower() for each in of_kind("heading") if each.page == target]
    anchors = [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
    assert not anchor or anchor in anchors


@each_of([piece for piece in of_kind("json") if piece.text.startswith("[")])
def test_a_list_of_results_is_read(piece, project):
    project.write({"out.json": piece.text})
    rows = json.loads(project.benchbot("parse", "out.json", "--json").stdout)["rows"]
    assert [row["name"] for row in rows] == [each["name"] for each in json.loads(piece.text)]


def test_the_config_for_other_output_measures_every_benchmark(project):
    text = only("yaml", "./fft_bench")
    printed = re.search(r'# prints "(.*)"', text)[1]
    table = "M,N,K,cuBLAS,Triton\n256,256,256,4.1,3.9\n"
    files = {
        ".github/benchbot.yml": text + "rounds: {min: 1, max: 1, warmup: 0}\n",
        "Makefile": "all:\n\tmkdir build && echo module >build/unet.vmfb\n",
        "fft_bench": f"#!/bin/sh\necho '{printed}'\n",
        "matmul.py": f"open('matmul.csv', 'w').write({table!r})\n",
        "server": "#!/bin/sh\n",
    }
    project.commit(files)
    project.commit()
    report = project.run(env={"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}).report
    values = {row["benchmark"]: row["values"][1] for row in report["rows"]}
    assert values.pop("start-up") > 0
    assert values == pytest.approx({"fft": 1.52e-3, "matmul": 3.9e12, "binaries": 7})


def test_plan_prints_what_is_shown(project):
    line, shown = only("console", "$ benchbot plan ").removeprefix("$ ").split("\n", 1)
    project.commit(kernels.FILES, kernels.config())
    assert project.benchbot(*arguments(line)).stdout == shown


GITHUBS_OWN = {"Unable to resolve action"}


@each_of(h for h in of_kind("heading") if h.page.name == "troubleshooting.md" and h.text[0] == '"')
def test_a_message_in_troubleshooting_is_one_that_benchbot_prints(piece):
    message = piece.text.strip('"')
    assert message in GITHUBS_OWN or message in source_text()


@cache
def source_text():
    texts = (path.read_text(encoding="utf-8") for path in ROOT.glob("bot/**/*.py"))
    return "\n".join(texts).replace("`", "")
