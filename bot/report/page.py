"""report.html: one file that holds everything."""

import re
from collections.abc import Iterator, Sequence
from math import log
from pathlib import Path
from typing import NamedTuple

from jinja2 import Template
from markupsafe import Markup, escape

from bot.compare.result import ComparedRow, ComparedSuite
from bot.report.cases import KINDS
from bot.report.data import BATCH, encode
from bot.report.digest import Digest
from bot.report.lines import Line
from bot.report.markdown import web_address
from bot.report.profile_tables import profile_tables
from bot.report.ratios import percent, relative
from bot.report.sample_plot import HEIGHT, WIDTH, SamplePlot, sample_plot
from bot.report.templates import PAGE, Filters, with_template
from bot.report.why import Quoted, Words
from bot.text import block

#: A browser is slow with more table rows than this. The others travel as data, and a script shows
#: them on demand.
TABLE_ROWS = 500
LONG_LABEL = 24

_PLOTTED = ("regressed", "suspect", "improved", "budgeted")
_ROLES = {"reference": "the reference", "candidate": "the judged input"}
_WORD_END = re.compile("(?<=[_/])")
_QUOTED = re.compile("`([^`\n]+)`")


class RowExtras(NamedTuple):
    """What the page has of a row beyond its `Line`."""

    #: One a column: the reference's value, and how much worse each other is. For sorting.
    ranks: list[float | None]
    plot: SamplePlot | None


def write_page(digest: Digest, path: Path) -> None:
    rows = [item for item in digest.by_row() if isinstance(item, ComparedRow)]
    rows += (row for incident in digest.tally.incidents for row in incident.hidden_rows)
    failures = list(map(digest.line, digest.tally.incidents))
    candidate = digest.comparison.candidate
    lines = [_line_of(row, digest) for row in rows[:TABLE_ROWS]]
    extras = {line: _extras(row, line, candidate) for row, line in zip(rows, lines, strict=False)}
    suites = [each for each in digest.comparison.suites if each.change is not None]

    def write(template: Template, problems: list[str]) -> None:
        stream = template.generate(
            report=digest,
            context=digest.context,
            problems=problems,
            failures=failures,
            tails=list(map(digest.line, digest.tails)),
            budgets=list(map(digest.describe.budget, digest.budgets)),
            suites=sorted(suites, key=lambda each: each.change or 0, reverse=True),
            lines=lines,
            extras=extras,
            plot_size=(WIDTH, HEIGHT),
            further=max(0, len(rows) - TABLE_ROWS),
            further_json=_as_data(rows[TABLE_ROWS:], digest),
            kernels=digest.kernels.changes(),
            assemblies=digest.kernels.assemblies(),
            traces=list(profile_tables(digest.comparison, digest.kernels)),
            groups=digest.groups[:TABLE_ROWS],
            icons={kind: each.icon for kind, each in KINDS.items()},
            prefixes={},  # A project's copy of an earlier `rows` block still names it.
        )
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(stream)

    filters: Filters = {
        "link": web_address,
        "relative": relative,
        "block": block,
        "prose": _prose,
        "breakable": _breakable,
        "suite_change": _suite_change,
        "words": _words,
    }
    with_template(PAGE, digest.context.templates, write, filters, None)


def _prose(text: str) -> Markup:
    """A message, with what it quotes in backticks as code."""
    return Markup(_QUOTED.sub(r"<code>\1</code>", str(escape(text))))


def _words(words: Words) -> Markup:
    def quoted(each: Quoted) -> Markup:
        code, url = Markup("<code>{}</code>").format(each.text), web_address(each.url)
        return Markup('<a href="{}">{}</a>').format(url, code) if url else code

    return Markup().join(quoted(each) if isinstance(each, Quoted) else each for each in words)


def _breakable(label: str) -> Markup:
    """A long file name wraps between its words."""
    return Markup("<wbr>").join(_WORD_END.split(label))


def _line_of(row: ComparedRow, digest: Digest) -> Line:
    """A long label would fill each reason that names it, so its role stands in."""
    line = digest.describe.row(row)
    if line.reason:
        for column in sorted(digest.columns, key=lambda each: -len(each.label)):
            if len(column.label) > LONG_LABEL and column.role in _ROLES:
                line.reason = line.reason.replace(column.label, _ROLES[column.role])
    return line


def _suite_change(suite: ComparedSuite) -> str:
    change = suite.change or 0
    sign, word = (1, "slower") if change > 0 else (-1, "faster")
    text = f"{percent(abs(change))}% {word}" if change else "same"
    if suite.interval:
        low, high = sorted(sign * end for end in suite.interval)
        text += f" ({percent(low)} to {percent(high)})"
    return text


def _extras(row: ComparedRow, line: Line, candidate: int) -> RowExtras:
    way = -1 if row.better == "higher" else 1
    losses = (
        round(way * log(1 + change), 6) if change is not None and change > -1 else None
        for change in row.changes[1:]
    )
    plot = sample_plot(row, candidate) if line.kind in _PLOTTED else None
    return RowExtras([row.values[0], *losses], plot)


def _as_data(rows: Sequence[ComparedRow], digest: Digest) -> Iterator[Markup]:
    """Pieces of a JSON list, in which no text can end the script element. report.js reads it."""
    candidate = digest.comparison.candidate

    def entry(row: ComparedRow) -> tuple[object, ...]:
        line = _line_of(row, digest)
        name = row.key, line.kind, line.metric, line.place
        figures = line.values, line.asides, line.best, line.relative
        return *name, *figures, line.outcome, line.trend, *_extras(row, line, candidate)

    for start in range(0, len(rows), BATCH):
        batch = encode(list(map(entry, rows[start : start + BATCH])))
        yield Markup(("," if start else "") + batch[1:-1].decode().replace("<", r"\u003c"))
