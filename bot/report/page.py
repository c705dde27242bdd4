"""report.html: one file that holds everything."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from jinja2 import Template
from markupsafe import Markup

from bot.report.data import BATCH, encode
from bot.report.digest import Digest
from bot.report.failures import Incident
from bot.report.headline import KINDS, kind_of
from bot.report.markdown import web_address
from bot.report.ratios import relative
from bot.report.templates import PAGE, with_template
from bot.report.text import block
from bot.verdict.comparison import ComparedRow

#: A browser is slow with more table rows than this. The others travel as data, and a script shows
#: them on demand.
TABLE_ROWS = 500


def write_page(digest: Digest, path: Path) -> None:
    items = [*digest.notable, *digest.quiet]
    # A failure is one line, however many rows it cost, and each of those has its other values.
    lost = [
        row
        for each in digest.tally.incidents
        if not each.scope[3] or len(each.rows) > 1
        for row in each.rows
    ]
    rows = [item for item in items if isinstance(item, ComparedRow)] + lost
    failures = [digest.line(item) for item in digest.notable if isinstance(item, Incident)]

    def write(template: Template, problems: list[str]) -> None:
        stream = template.generate(
            report=digest,
            context=digest.context,
            problems=problems,
            failures=failures,
            budgets=list(map(digest.describe.budget, digest.budgets)),
            lines=list(map(digest.line, rows[:TABLE_ROWS])),
            further=max(0, len(rows) - TABLE_ROWS),
            further_json=_as_data(rows[TABLE_ROWS:]),
            groups=digest.groups[:TABLE_ROWS],
            icons={kind: each.icon for kind, each in KINDS.items()},
        )
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(stream)

    filters = {"link": web_address, "relative": relative, "block": block}
    with_template(PAGE, digest.context.templates, write, filters, None)


def _as_data(rows: Sequence[ComparedRow]) -> Iterator[Markup]:
    """Pieces of a JSON list, in which no text can end the script element."""
    for start in range(0, len(rows), BATCH):
        batch = [
            (row.key, kind_of(row), row.unit, row.values, row.changes, row.interval, row.reason)
            for row in rows[start : start + BATCH]
        ]
        yield Markup(("," if start else "") + encode(batch)[1:-1].decode().replace("<", r"\u003c"))
