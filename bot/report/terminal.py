"""The comparison in a terminal or a CI log. The headline comes last, where the eye is."""

import sys
from collections.abc import Iterator, Sequence
from functools import partial
from shutil import get_terminal_size
from textwrap import indent, wrap

import click

from bot.compare.result import ComparedRow, Comparison
from bot.report.cases import KINDS, QUIET, kind_of
from bot.report.context import Context
from bot.report.digest import Digest
from bot.report.failures import Incident
from bot.report.lines import Line
from bot.report.why import as_text
from bot.text import block, clip, counted, inline, tail

#: How many are printed of what needs attention, and of the rest.
MOST_NOTABLE = 100
MOST_QUIET = 30
TAILS = 10
#: The table's parts, in order. Few noisy rows are printed, or a regression would scroll away.
_MOST_ROWS = {"notable": MOST_NOTABLE, "noisy": 10, "quiet": MOST_QUIET}
#: The width that a table may take in a log, and the least that its last column gets.
LOG_WIDTH = 200
LEAST_OUTCOME = 24

_WORDS = {"mended": "base failed", "undirected": "no verdict", "budgeted": "budgeted"}


def print_comparison(comparison: Comparison, context: Context) -> None:
    digest = Digest(comparison, context)
    sections = (part(digest) for part in (_heading, _table, _tails, _budgets, _doubts, _verdict))
    click.echo("\n\n".join(filter(None, map("\n".join, sections))))


def _say(text: str, colour: str | None = None, *, bold: bool = False) -> str:
    """Every printed line passes here."""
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
    items = list(digest.by_row())
    parts: dict[str, list[ComparedRow | Incident]] = {part: [] for part in _MOST_ROWS}
    for item in items:
        parts[_part_of(item)].append(item)
    lines = [digest.line(item) for part, most in _MOST_ROWS.items() for item in parts[part][:most]]
    if not lines:
        return
    labels = [column.label for column in digest.columns]
    header = ["", "Benchmark", *labels, *(["Relative perf", "Change"] if digest.compares else [""])]
    cells = [[clip(inline(cell), 300) for cell in row] for row in (header, *map(_cells, lines))]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    room = get_terminal_size().columns if sys.stdout.isatty() else LOG_WIDTH
    fits = sum(widths[:-1]) + 2 * len(widths) + LEAST_OUTCOME <= room
    lay_out = partial(_side_by_side if fits else _stacked, widths=widths, room=room)
    yield _say(lay_out(cells[0]), bold=True)
    for line, row in zip(lines, cells[1:], strict=True):
        yield _say(lay_out(row), _colour(line))
    if hidden := len(items) - len(lines):
        yield f"… and {counted(hidden, 'more row')}; the reports of --output DIR hold them all"


def _part_of(item: ComparedRow | Incident) -> str:
    kind = "failed" if isinstance(item, Incident) else kind_of(item)
    return "quiet" if kind in QUIET else "noisy" if kind == "inconclusive" else "notable"


def _cells(line: Line) -> list[str]:
    values = [
        f"{v} ({aside})" if aside else v for v, aside in zip(line.values, line.asides, strict=True)
    ]
    relative = [line.relative] if len(values) > 1 else []
    outcome = f"{line.outcome} {line.trend}".strip()
    return [_WORDS.get(line.kind, line.kind), line.label, *values, *relative, outcome]


def _side_by_side(cells: Sequence[str], widths: Sequence[int], room: int) -> str:
    words = map(str.ljust, cells[:2], widths)
    figures = map(str.rjust, cells[2:-1], widths[2:])
    return _ending_in(cells[-1], "  ".join([*words, *figures]), room)


def _stacked(cells: Sequence[str], widths: Sequence[int], room: int) -> str:
    """The name has a line to itself, so that the figures stay under their headings."""
    figures = "  ".join(["  ", *map(str.rjust, cells[2:-1], widths[2:])])
    return f"{cells[0]}  {cells[1]}".strip() + "\n" + _ending_in(cells[-1], figures, room)


def _ending_in(outcome: str, start: str, room: int) -> str:
    """On a terminal the outcome wraps in its own column. In a log a row stays whole, for grep."""
    width = max(room - len(start) - 2, LEAST_OUTCOME)
    parts = wrap(outcome, width) if sys.stdout.isatty() else [outcome]
    return (start + "  " + ("\n" + " " * (len(start) + 2)).join(parts)).rstrip()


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
    if digest.geomean:
        rest += f" · geomean {digest.geomean} · threshold {digest.threshold}"
    yield _say(inline(f"{tally.light} {tally.lead}"), tally.level, bold=True) + _say(inline(rest))
    if tally.gate:
        yield tally.gate
