"""The comparison in a terminal or a CI log. The headline comes last, so it stays on screen."""

import sys
from collections.abc import Iterator
from shutil import get_terminal_size
from textwrap import indent

import click

from bot.columns import aligned
from bot.compare.result import ComparedRow
from bot.report.cases import KINDS, QUIET, kind_of
from bot.report.digest import Digest
from bot.report.failures import Incident
from bot.report.lines import Line, change_heading
from bot.report.why import as_text
from bot.text import block, clip, counted, inline, tail

#: How many rows to print of those that need attention, and of the others.
MOST_NOTABLE = 100
MOST_QUIET = 30
TAILS = 10
#: The table's parts, in order. Few noisy rows are printed, or a regression would scroll away.
_MOST_ROWS = {"notable": MOST_NOTABLE, "noisy": 10, "quiet": MOST_QUIET}
#: The width that a table may take in a log.
LOG_WIDTH = 200
_FOR_FIGURES = 60

_WORDS = {"base_failed": "base failed", "undirected": "no verdict", "budgeted": "budgeted"}


def print_digest(digest: Digest) -> None:
    sections = (part(digest) for part in (_heading, _table, _tails, _budgets, _doubts, _verdict))
    click.echo("\n\n".join(filter(None, map("\n".join, sections))))


def _say(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    """Strip control characters and add colour. Use it for every line with user text."""
    return click.style(block(text), fg=colour, bold=bold or None) if colour or bold else block(text)


def _heading(digest: Digest) -> Iterator[str]:
    parameters = digest.context.parameters
    yield _say(inline(digest.title + (f" ({parameters})" if parameters else "")), bold=True)
    if digest.commits:
        yield _say(inline(" ".join(word for pair in digest.commits for word in pair).strip()))
    runners = digest.conditions.runners
    for name, conditions in runners:
        if conditions:
            yield _say(inline(f"{name}: {conditions}" if len(runners) > 1 else conditions))


def _table(digest: Digest) -> Iterator[str]:
    parts: dict[str, list[ComparedRow | Incident]] = {part: [] for part in _MOST_ROWS}
    for item in digest.by_row(most_quiet=MOST_QUIET):
        parts[_part_of(item)].append(item)
    lines = [digest.line(item) for part, most in _MOST_ROWS.items() for item in parts[part][:most]]
    if not lines:
        return
    labels = [column.label for column in digest.columns]
    header = ["", "Benchmark", *labels, change_heading(digest.columns, lines, labels)]
    rows = [[clip(cell, 300) for cell in row] for row in (header, *map(_cells, lines))]
    room = get_terminal_size().columns if sys.stdout.isatty() else LOG_WIDTH
    heading, *texts = aligned(rows, f"<<{'>' * len(labels)}<", max(room - _FOR_FIGURES, 30))
    yield _say(heading, bold=True)
    yield from map(_say, texts, map(_colour, lines))
    unread = sum(1 + len(case.others) for case in digest.quiet[MOST_QUIET:])
    if hidden := sum(map(len, parts.values())) + unread - len(lines):
        yield f"… and {counted(hidden, 'more row')}; the reports of --output DIR hold them all"


def _part_of(item: ComparedRow | Incident) -> str:
    kind = "failed" if isinstance(item, Incident) else kind_of(item)
    return "quiet" if kind in QUIET else "noisy" if kind == "inconclusive" else "notable"


def _cells(line: Line) -> list[str]:
    values = [
        f"{v} ({aside})" if aside else v for v, aside in zip(line.values, line.asides, strict=True)
    ]
    outcome = f"{line.outcome} {line.trend}".strip()
    return [_WORDS.get(line.kind, line.kind), line.label, *values, outcome]


def _colour(line: Line) -> str | None:
    level = KINDS[line.kind].level
    return level if level != "green" or line.kind == "improved" else None


def _tails(digest: Digest) -> Iterator[str]:
    for incident in digest.tails[:TAILS]:
        line = digest.line(incident)
        yield _say(inline(f"Output of {line.label}:"), bold=True)
        yield _say(indent(block(tail(line.more)), "  | "))


def _budgets(digest: Digest) -> Iterator[str]:
    broken = digest.tally.counts.get("broken", 0)
    shown = (
        digest.budgets[: min(broken, MOST_NOTABLE)] + digest.budgets[broken : broken + MOST_QUIET]
    )
    lines = list(map(digest.describe.budget, shown))
    for line in lines:
        yield _say(inline(f"budget {line.kind:6}  {line.label}: {line.outcome}"), _colour(line))
    if hidden := len(digest.budgets) - len(shown):
        yield f"… and {counted(hidden, 'more budget')}"
    if suggestions := dict.fromkeys(line.more for line in lines if line.more):
        yield "To accept these values, put this under `budgets:` in place of the old limits:"
        yield from map(_say, suggestions)


def _doubts(digest: Digest) -> Iterator[str]:
    conditions = digest.conditions
    for warning in conditions.warnings[:MOST_NOTABLE]:
        yield _say(f"Warning: {inline(warning)}", "yellow")
    if len(conditions.warnings) > MOST_NOTABLE:
        yield f"… and {counted(len(conditions.warnings) - MOST_NOTABLE, 'more warning')}"
    yield from map(_say, filter(None, (*digest.context.notes, conditions.caveat)))
    if digest.why:
        yield _say(inline(f"Why: {as_text(digest.why)}"))
    if step := digest.next_step:
        yield _say(" ".join(filter(None, ("Next:", *step))))


def _verdict(digest: Digest) -> Iterator[str]:
    tally = digest.tally
    rest = f", {tally.rest}" if tally.rest else ""
    if tally.suites:
        rest += f" · {tally.suites}"
    yield _say(inline(f"{tally.light} {tally.lead}"), tally.level, bold=True) + _say(inline(rest))
    if tally.gate:
        yield tally.gate
