"""The comment's tables, as Markdown."""

from collections.abc import Sequence

from bot.compare.result import Column
from bot.report.kernel_tables import KernelTable
from bot.report.lines import Line, change_heading
from bot.report.markdown import code, prose, web_address
from bot.report.words import Quoted, Words
from bot.text import clip

NAME_LIMIT = 200
REASON_LIMIT = 300


def header(columns: Sequence[Column], lines: Sequence[Line] = (), *, brief: bool = False) -> str:
    """A `brief` table has one figure for a change: it leaves out "Relative perf"."""
    headings = [_words(column.label, 60) for column in columns]
    change = change_heading(columns, lines, headings)
    headings += [] if brief or len(columns) == 1 else ["Relative perf"]
    rule = f"|---|---|{'--:|' * len(headings)}---|"
    return f"| | Benchmark | {' | '.join(headings)} | {change} |\n{rule}"


def row(line: Line, *, brief: bool = False) -> str:
    cells = [line.icon, _name(line)]
    for column, (value, aside) in enumerate(zip(line.values, line.asides, strict=True)):
        # A number should not be parted from its unit when the table is narrow.
        cell = _words(value, 60).replace(" ", "\xa0")
        if column == line.best and not brief:
            cell = f"<ins>{cell}</ins>"
        cells.append(f"{cell} ({_words(aside, 80)})" if aside else cell)
    if len(line.values) > 1 and not brief:
        cells.append(line.relative)
    labels = (
        f"{_words(key, 60)} {code(old, in_table=True)} → {code(new, in_table=True)}"
        for key, old, new in line.relabelled
    )
    outcome = "; ".join(filter(None, (_outcome(line), *labels, _words(line.others, REASON_LIMIT))))
    cells.append(f"{outcome} {line.trend}".strip())
    return f"| {' | '.join(cells)} |"


def of_kernels(table: KernelTable) -> str:
    """The target, and the columns in which something changed.

    A kernel with no counterpart adds its spills, if it has any, and its occupancy.
    """
    shown = {0, *(i for line in table.lines for i, cell in enumerate(line.cells) if "→" in cell)}
    for line in table.lines:
        for i, heading in enumerate(table.headings if line.is_unpaired else ()):
            spills = heading in ("VGPR spills", "Spills") and line.cells[i] not in ("", "0")
            shown |= {i} if spills or heading == "Occupancy" else set()
    columns, noted = sorted(shown), any(line.notes for line in table.lines)
    rows = [
        ["", "Kernel", *(table.headings[i] for i in columns), *["Notes"] * noted],
        ["---"] * 3 + ["--:"] * (len(columns) - 1) + ["---"] * noted,
        *(
            [
                each.status,
                code(each.label, in_table=True),
                *(_words(each.cells[i], 60) for i in columns),
                *["<br>".join(of_words(note, in_table=True) for note in each.notes)] * noted,
            ]
            for each in table.lines
        ),
    ]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def of_words(words: Words, *, in_table: bool = False) -> str:
    def quoted(each: Quoted) -> str:
        text, url = code(each.text, in_table=in_table), web_address(each.url)
        return f"[{text}]({url})" if url else text

    return "".join(quoted(each) if isinstance(each, Quoted) else each for each in words)


def _name(line: Line) -> str:
    cell = code(clip(line.name, NAME_LIMIT), in_table=True)
    if line.metric:
        cell += f" {_words(line.metric, 60)}"
    if line.place:
        cell += f" <sub>{_words(line.place, NAME_LIMIT)}</sub>"
    return cell


def _outcome(line: Line) -> str:
    change = _words(line.change, REASON_LIMIT)
    if not line.reason:
        return change
    quote = code if line.kind in ("failed", "base_failed") else prose
    reason = quote(clip(line.reason, REASON_LIMIT), in_table=True)
    return f"{change}: {reason}" if change else reason


def _words(text: str, limit: int) -> str:
    return prose(clip(text, limit), in_table=True)
