"""rccl-tests and nccl-tests: for each size, an out-of-place and an in-place measurement."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from bot.formats.reading import (
    NUMBER,
    FormatError,
    Results,
    Source,
    as_flag,
    as_label,
    as_number,
    as_records,
    as_text,
    gpu_machine,
    labelled,
)
from bot.units import parse_unit

_COLLECTIVE = re.compile(r"#\s*Collective test starting:\s*(\w+)", re.IGNORECASE)
_PROGRAM = re.compile(r"(?<!\w)(\w+)_perf\b")
_RANK = re.compile(r"#\s*Rank\s+(\d{1,6})\s[^\]]*(?:\](.*))?", re.IGNORECASE)
_DATA = re.compile(r"\s*\d{1,20}\s+\d{1,20}\s+[A-Za-z]\w*(?:\s|$)")
_BEGUN = re.compile(r"\s*\d+(?:\s+\d+)?\s*")
_STARTS_A_ROW = re.compile(r"\s*\d+\s+\d+\s+(?:u?int|half|b?float|double|fp?8|char)")
_MEASURED = re.compile(rf"{NUMBER}\*?|N/A")
_TIMES = ("time", "cputime")
_NUMERIC_COLUMNS = (*_TIMES, "algbw", "busbw", "#wrong", "error")
_PLACEMENTS = ("out-of-place", "in-place")
#: Bandwidth has two decimals, which is too coarse for smaller messages.
_MIN_BYTES_FOR_BANDWIDTH = 1 << 18


@dataclass
class _Collective:
    """What the lines above a table have said."""

    name: str = ""
    program: str = ""
    ranks: int = 0
    columns: list[str] = field(default_factory=list)
    #: Where each column's name ends.
    edges: list[int] = field(default_factory=list)


def read(source: Source, results: Results) -> None:
    for document in source.documents:
        if isinstance(document, list):
            results.begin()
            _add_entries(as_records(document), results)
    results.begin()
    _add_entries(source.objects, results)
    if source.mentions("busbw"):
        _read_tables(source, results)


def _add_entries(entries: list[dict[str, Any]], results: Results) -> None:
    """The JSON of `-Z json`. Only its cycles are repetitions."""
    seen: Counter[tuple[str, str]] = Counter()
    for entry in entries:
        if not {"busbw", "inplace", "size"} <= entry.keys():
            continue
        words = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", as_text(entry.get("name")))
        cells = {key: as_label(entry.get(key)) for key in ("size", "type", "redop", "nodes")}
        test = _Collective(words.lower().replace("allto_all", "alltoall").replace("send_", "send"))
        name = _name(test, cells, as_label(entry.get("ranks", entry.get("gpus"))))
        name = f"{name} {_PLACEMENTS[as_flag(entry['inplace'])]}"
        seen[key := (f"{name} {cells['nodes']}", as_text(entry.get("numcycle")))] += 1
        results.describe({"nodes": cells["nodes"]}, seen[key])
        group = {key: as_text(entry.get(key)) for key in ("time", "busbw")}
        group["#wrong"] = as_text(entry.get("wrong", entry.get("#wrong", 0)))
        _add_group(name, group, as_number(entry["size"]) or 0, results)


def _read_tables(source: Source, results: Results) -> None:
    test = _Collective()
    body: list[tuple[int, str]] = []
    for number, line in enumerate(source.lines, 1):
        if line.lstrip().startswith("#"):
            _add_table(body, test, source, results)
            body = []
            _note(line, test, results)
        elif test.columns and line.strip():
            body.append((number, line))
        elif _STARTS_A_ROW.match(line) and _is_part_of_a_row(line[-30:]):
            results.unreadable(line)  # its header is lost
        if "_perf" in line and not body[:-1] and (program := _PROGRAM.search(line)):
            test.program = program[1]
    _add_table(body, test, source, results)
    if test.columns:
        source.refuse_cut_row(_BEGUN)


def _note(comment: str, test: _Collective, results: Results) -> None:
    words = list(re.finditer(r"\S+", comment.lower().replace("#", " ", 1)))
    columns = [word[0] for word in words]
    if collective := _COLLECTIVE.match(comment.strip()):
        test.name = collective[1].removesuffix("_mpi").removesuffix("_perf")
    elif rank := _RANK.match(comment.strip()):
        test.ranks = int(rank[1]) + 1
        results.machine = gpu_machine((rank[2] or "").strip()) or results.machine
    elif "busbw" in columns and any(column in _TIMES for column in columns[3:]):
        test.columns, test.edges = columns, [word.end() for word in words]
    elif "avg bus bandwidth" in comment.lower():
        test.name = test.program = ""


def _add_table(
    body: list[tuple[int, str]], test: _Collective, source: Source, results: Results
) -> None:
    rows = {number: _cells(line, test) for number, line in body}
    # Some collectives leave `redop` or `root` blank, but then they do so in every row.
    most = max((sum(map(bool, cells)) for cells in rows.values() if cells), default=0)
    begun, torn = False, 0
    for number, line in body:
        cells = rows[number]
        cut = number == len(source.lines) and len(line.split()) < len(test.columns)
        if not cells and not _is_part_of_a_row(line) and not (cut and _DATA.match(line)):
            continue
        if not begun:
            results.begin(number, {"program": test.program})
            begun = True
        if cells and sum(map(bool, cells)) == most and not _lost_digits(cells, source, number):
            _add_row(cells, test, results)
        elif cut:
            raise FormatError("the last row is cut short; did the program finish?", number)
        elif _STARTS_A_ROW.match(line):
            _fail_row(line, test, results)
            torn = number
        elif torn != number - 1:
            results.unreadable(line)


def _cells(line: str, test: _Collective) -> list[str] | None:
    """A cell for each column, or None if that cannot be told with certainty."""
    if not _DATA.match(line):
        return None
    columns, cells = test.columns, line.split()
    if (
        columns[3] == "redop"
        and cells[3:]
        and len(cells) == len(columns) - 1
        and not cells[3].isalpha()
    ):
        cells.insert(3, "")
    elif len(cells) < len(columns):
        by_edge = {cell.end(): cell[0] for cell in re.finditer(r"\S+", line)}
        if not by_edge.keys() <= set(test.edges):
            return None
        cells = [by_edge.get(edge, "") for edge in test.edges]
    if not _pattern(tuple(columns)).match(f"{' '.join(cells)} "):
        return None
    surplus = cells[len(columns) :]
    return (
        None
        if len(surplus) > 2 and all(map(_MEASURED.fullmatch, surplus))
        else cells[: len(columns)]
    )


@lru_cache(maxsize=16)
def _pattern(columns: tuple[str, ...]) -> re.Pattern[str]:
    """A row's cells, each with a space after it."""
    kinds = dict.fromkeys(_NUMERIC_COLUMNS, f"(?:{_MEASURED.pattern})") | {"root": r"(?:-?\d+)?"}
    return re.compile("".join(kinds.get(column, r"\S*") + " " for column in columns[:100]))


def _lost_digits(cells: list[str], source: Source, number: int) -> bool:
    """A size is parted if it is no multiple of its count, and the text above has digits."""
    size, count = int(cells[0]), int(cells[1])
    if not count or (size and size % count == 0):
        return False
    above = source.lines[number - 2]
    return above.lstrip()[:1].isdigit() and not _DATA.match(above)


def _is_part_of_a_row(line: str) -> bool:
    ending = line.split()[-3:]
    measured = len(ending) == 3 and all(map(_MEASURED.fullmatch, ending)) and "." in ending[1]
    return measured or bool(_STARTS_A_ROW.match(line))


def _name(test: _Collective, cells: dict[str, str], ranks: object) -> str:
    parameters = {"op": cells.get("redop"), "root": cells.get("root")}
    parameters = {key: value for key, value in parameters.items() if value not in ("none", "-1")}
    return labelled(
        f"{test.name} {cells['size']} B {cells['type']}", {**parameters, "ranks": ranks}
    )


def _leading(cells: list[str], test: _Collective) -> dict[str, str]:
    return dict(zip(test.columns, cells, strict=False)) | {"size": cells[0], "type": cells[2]}


def _fail_row(line: str, test: _Collective, results: Results) -> None:
    leading = _leading(line.split(), test)
    for column, pattern in ("redop", r"[a-z]*"), ("root", r"(?:-?\d+(?![\d.]))?"):
        known = re.match(pattern, leading.get(column, ""))
        leading[column] = known[0] if known else ""
    count = sum(column in _TIMES for column in test.columns)
    for placement in _PLACEMENTS[:count]:
        results.unreadable(line, f"{_name(test, leading, test.ranks)} {placement}")


def _add_row(cells: list[str], test: _Collective, results: Results) -> None:
    columns = test.columns
    starts = [i for i, column in enumerate(columns) if column in _TIMES]
    name = _name(test, _leading(cells, test), test.ranks)
    ends = [*starts[1:], len(columns)]
    for placement, start, end in zip(_PLACEMENTS, starts, ends, strict=False):
        group = dict(zip(columns[start:end], cells[start:end], strict=False))
        _add_group(f"{name} {placement}", group, int(cells[0]), results)


def _add_group(name: str, group: dict[str, str], size: float, results: Results) -> None:
    wrong, error = group.get("#wrong", "0"), group.get("error", "")
    if (
        (wrong != "0" and as_number(wrong))
        or not wrong
        or "*" in error
        or error.lower().lstrip("-") in ("nan", "inf")
    ):
        results.fail(name, f"wrong results: {error or wrong or 'not known'}")
        return
    results.add_time(name, group.get("time", group.get("cputime")), parse_unit("us"))
    # One rank has no bus, and prints 0.
    if size >= _MIN_BYTES_FOR_BANDWIDTH and as_number(group.get("busbw")) != 0:
        results.add(name, "busbw", group.get("busbw"), parse_unit("GB/s"))
