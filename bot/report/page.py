"""report.html: one file that holds everything."""

import re
from pathlib import Path
from typing import cast

from jinja2 import Template
from markupsafe import Markup

from bot.compare.result import ComparedRow, ComparedSuite
from bot.report.cases import KINDS
from bot.report.digest import Digest
from bot.report.markdown import web_address
from bot.report.page_rows import Macros, RowData, extras_of, line_of, prose
from bot.report.profile_tables import profile_tables
from bot.report.ratios import percent, relative
from bot.report.sample_plot import HEIGHT, WIDTH
from bot.report.templates import PAGE, Filters, with_template
from bot.report.why import Quoted, Words
from bot.text import block

#: A browser is slow with more table rows than this. The rest are embedded as JSON, and a script
#: shows them on demand.
TABLE_ROWS = 500
ROW_TEMPLATE = "shipped/report.row.html.j2"

_WORD_END = re.compile("(?<=[_/])")


def write_page(digest: Digest, path: Path) -> None:
    rows = [item for item in digest.by_row() if isinstance(item, ComparedRow)]
    rows += (row for incident in digest.tally.incidents for row in incident.hidden_rows)
    failures = list(map(digest.line, digest.tally.incidents))
    candidate = digest.comparison.candidate
    lines = [line_of(row, digest) for row in rows[:TABLE_ROWS]]
    extras = {line: extras_of(row, line, candidate) for row, line in zip(rows, lines, strict=False)}
    suites = [each for each in digest.comparison.suites if each.change is not None]

    def write(template: Template, problems: list[str]) -> None:
        macros = cast(Macros, template.environment.get_template(ROW_TEMPLATE).module)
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
            further=max(0, len(rows) - TABLE_ROWS),
            further_json=RowData(digest, macros).pieces(rows[TABLE_ROWS:]),
            kernels=digest.kernels.changes(),
            assemblies=digest.kernels.assemblies(),
            traces=list(profile_tables(digest.comparison, digest.kernels)),
            groups=digest.groups[:TABLE_ROWS],
            icons={kind: each.icon for kind, each in KINDS.items()},
            # A project's copy of the `rows` block may name these two.
            plot_size=(WIDTH, HEIGHT),
            prefixes={},
        )
        with path.open("w", encoding="utf-8", errors="replace") as file:
            file.writelines(stream)

    filters: Filters = {
        "link": web_address,
        "relative": relative,
        "block": block,
        "prose": prose,
        "markdown": _markdown,
        "breakable": _breakable,
        "suite_change": _suite_change,
        "words": _words,
    }
    with_template(PAGE, digest.context.templates, write, filters, None)


def _markdown(text: str) -> Markup:
    """A note that was written for the comment. HTML in it stays text, and no image is loaded."""
    from markdown_it import MarkdownIt  # Most reports have no note, and it is slow to import.

    return Markup(MarkdownIt("commonmark", {"html": False}).disable("image").render(text))


def _words(words: Words) -> Markup:
    def quoted(each: Quoted) -> Markup:
        code, url = Markup("<code>{}</code>").format(each.text), web_address(each.url)
        return Markup('<a href="{}">{}</a>').format(url, code) if url else code

    return Markup().join(quoted(each) if isinstance(each, Quoted) else each for each in words)


def _breakable(label: str) -> Markup:
    """A long file name wraps between its words."""
    return Markup("<wbr>").join(_WORD_END.split(label))


def _suite_change(suite: ComparedSuite) -> str:
    change = suite.change or 0
    sign, word = (1, "slower") if change > 0 else (-1, "faster")
    text = f"{percent(abs(change))}% {word}" if change else "same"
    if suite.interval:
        low, high = sorted(sign * end for end in suite.interval)
        text += f" ({percent(low)} to {percent(high)})"
    return text
