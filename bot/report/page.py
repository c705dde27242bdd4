"""report.html: one file that holds everything."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jinja2 import Template
from markupsafe import Markup

from bot.compare.result import ComparedRow
from bot.report.cases import KINDS, kind_of
from bot.report.data import BATCH, encode
from bot.report.digest import Digest
from bot.report.markdown import web_address
from bot.report.ratios import relative
from bot.report.templates import PAGE, Filters, with_template
from bot.report.text import block
from bot.units import format_values

#: A browser is slow with more table rows than this. The others travel as data, and a script shows
#: them on demand.
TABLE_ROWS = 500

_ONE = re.compile(r"1(?:\.0+)?(|[ %].*)", re.DOTALL)


def write_page(digest: Digest, path: Path) -> None:
    rows = [item for item in digest.by_row() if isinstance(item, ComparedRow)]
    rows += (row for incident in digest.tally.incidents for row in incident.hidden_rows)
    failures = list(map(digest.line, digest.tally.incidents))

    def write(template: Template, problems: list[str]) -> None:
        stream = template.generate(
            report=digest,
            context=digest.context,
            problems=problems,
            failures=failures,
            tails=list(map(digest.line, digest.tails)),
            budgets=list(map(digest.describe.budget, digest.budgets)),
            lines=list(map(digest.line, rows[:TABLE_ROWS])),
            further=max(0, len(rows) - TABLE_ROWS),
            further_json=_as_data(rows[TABLE_ROWS:]),
            groups=digest.groups[:TABLE_ROWS],
            prefixes={unit: _prefixes(unit) for unit in {row.unit for row in rows[TABLE_ROWS:]}},
            icons={kind: each.icon for kind, each in KINDS.items()},
        )
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(stream)

    filters: Filters = {"link": web_address, "relative": relative, "block": block}
    with_template(PAGE, digest.context.templates, write, filters, None)


def _prefixes(unit: str) -> list[tuple[float, str]]:
    """For the script: each scale at which the unit is shown, smallest first, and its spelling."""
    scales = [10.0**power for power in range(-12, 16, 3)]
    ones = (_ONE.fullmatch(format_values([scale], unit)[0]) for scale in scales)
    return [(scale, one[1]) for scale, one in zip(scales, ones, strict=True) if one]


def _as_data(rows: Sequence[ComparedRow]) -> Iterator[Markup]:
    """Pieces of a JSON list, in which no text can end the script element."""
    for start in range(0, len(rows), BATCH):
        batch = [
            (
                row.key,
                kind_of(row),
                row.unit,
                row.better,
                row.values,
                row.changes,
                row.interval,
                row.reason,
            )
            for row in rows[start : start + BATCH]
        ]
        yield Markup(("," if start else "") + encode(batch)[1:-1].decode().replace("<", r"\u003c"))
