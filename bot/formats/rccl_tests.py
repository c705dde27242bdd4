"""rccl-tests and nccl-tests: for each size, an out-of-place and an in-place measurement."""

import re
from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from typing import Any

from bot.formats.reading import (
    NUMBER,
    FormatError,
    Results,
    Source,
    as_flag,
    as_label,
    as_number,
    as_text,
    labelled,
)
from bot.units import parse_unit

_COLLECTIVE = re.compile(r"#\s*Collective test starting:\s*(\w+)", re.IGNORECASE)
_PROGRAM = re.compile(r"(?<!\w)(\w+)_perf\b")
_RANK = re.compile(r"#\s*Rank\s+(\d{1,6})\s[^\]]*(?:\](.*))?", re.IGNORECASE)
_DATA = re.compile(r"\s*\d{1,20}\s+\d{1,20}\s+[A-Za-z]\w*(?:\s|$)")
_BEGUN = re.compile(r"\s*\d+(?:\s+\d+)?\s*")
_STARTS_A_ROW = re.compile(r"\s*\d+\s+\d+\s+(?:u?int|half|b?float|double|fp?8|char)")
_REST_OF_HEADER = re.compile(r"(?:busbw|\s#wrong)\b|^[#wron]{0,5}g\s*$")
_MEASURED = re.compile(rf"{NUMBER}\*?|N/A")
_TIMES = ("time", "cputime")
_AFTER_THE_TIME = ("busbw", "#wrong", "error")
_NUMERIC_COLUMNS = (*_TIMES, "algbw", *_AFTER_THE_TIME)
#: The JSON's names for collectives, where the tables spell them otherwise.
_PROGRAMS = {
    name.replace("_", ""): name
    for name in ("all_reduce", "all_reduce_bias", "all_gather", "reduce_scatter")
}
_MICROSECONDS, _GIGABYTES_A_SECOND = parse_unit("us"), parse_unit("GB/s")
_PLACEMENTS = ("out-of-place", "in-place")
#: Bandwidth has two decimals, which is too coarse for smaller messages.
_MIN_BYTES_FOR_BANDWIDTH = 1 << 18


@dataclass
class _Collective:
    """The settings that are printed above a table."""

    name: str = ""
    program: str = ""
    ranks: int = 0
    columns: tuple[str, ...] = ()
    #: Where each column's name ends.
    edges: list[int] = field(default_factory=list)
    placements: tuple[str, ...] = _PLACEMENTS


#: The cells of one placement: its time, its busbw, how many were wrong, and an old version's error.
_Group = tuple[str, str, str, str]


def read(source: Source, results: Results) -> None:
    for document, records in source.listed:
        if isinstance(document, list):
            results.begin()
            _add_entries(records, results)
    results.begin()
    _add_entries(source.objects, results)
    if source.mentions("busbw"):
        _read_tables(source, results)


def _add_entries(entries: list[dict[str, Any]], results: Results) -> None:
    """The JSON of `-Z json`. Entries are repetitions only across cycles."""
    seen: Counter[tuple[str, str]] = Counter()
    for entry in entries:
        if "busbw" not in entry or "inplace" not in entry or "size" not in entry:
            continue
        collective = as_text(entry.get("name")).lower()
        cells = {
            key: as_label(entry.get(key)).lower() for key in ("size", "type", "redop", "nodes")
        }
        parameters = _parameters(
            cells["redop"], "", as_label(entry.get("ranks", entry.get("gpus")))
        )
        name = _name(
            _PROGRAMS.get(collective, collective), cells["size"], cells["type"], parameters
        )
        name = f"{name} {_PLACEMENTS[as_flag(entry['inplace'])]}"
        seen[key := (f"{name} {cells['nodes']}", as_text(entry.get("numcycle")))] += 1
        results.describe({"nodes": cells["nodes"]}, seen[key])
        wrong = as_text(entry.get("wrong", entry.get("#wrong", 0)))
        group = as_text(entry.get("time")), as_text(entry["busbw"]), wrong, ""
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
            if not body and _REST_OF_HEADER.search(line) and "size" in source.lines[number - 2]:
                results.unreadable(line)
                test.columns = ()
                continue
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
        results.name_gpu((rank[2] or "").strip())
    elif columns and set(columns) <= set(_PLACEMENTS):
        test.placements = tuple(columns)
    elif "busbw" in columns and any(column in _TIMES for column in columns[3:]):
        test.columns, test.edges = tuple(columns), [word.end() for word in words]
    elif "avg bus bandwidth" in comment.lower():
        test.name, test.program, test.placements = "", "", _PLACEMENTS


def _add_table(
    body: list[tuple[int, str]], test: _Collective, source: Source, results: Results
) -> None:
    rows = {number: _cells(line, test) for number, line in body}
    # Some collectives leave `redop` or `root` blank, but then they do so in every row.
    filled = {number: len(cells) - cells.count("") for number, cells in rows.items() if cells}
    most = max(filled.values(), default=0)
    if body and len(test.placements) < sum(column in _TIMES for column in test.columns):
        test.placements = _PLACEMENTS
    begun, last = False, len(source.lines)
    for number, line in body:
        cells = rows.pop(number)
        cut = number == last and len(line.split()) < len(test.columns)
        if not cells and not _is_part_of_a_row(line) and not (cut and _DATA.match(line)):
            continue
        if not begun:
            results.begin(number, {"program": test.program})
            begun = True
        if cells and filled[number] == most:
            _add_row(cells, test, results)
        elif cut:
            raise FormatError("the last row is cut short; did the program finish?", number)
        else:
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
    if not _pattern(columns).match(f"{' '.join(cells)} "):
        return None
    if len(cells) == len(columns):
        return cells
    surplus = cells[len(columns) :]
    return (
        None
        if len(surplus) > 2 and all(map(_MEASURED.fullmatch, surplus))
        else cells[: len(columns)]
    )


@lru_cache(maxsize=16)
def _pattern(columns: tuple[str, ...]) -> re.Pattern[str]:
    """A row's cells, each with a space after it."""
    kinds = dict.fromkeys(_NUMERIC_COLUMNS, rf"(?:\d+\.\d+|0|{_MEASURED.pattern})") | {
        "root": r"(?:-?\d+)?"
    }
    return re.compile("".join(kinds.get(column, r"\S*") + " " for column in columns[:100]))


def _is_part_of_a_row(line: str) -> bool:
    ending = line.split()[-3:]
    measured = len(ending) == 3 and all(map(_MEASURED.fullmatch, ending)) and "." in ending[1]
    return measured or bool(_STARTS_A_ROW.match(line))


def _name(collective: str, size: str, data_type: str, parameters: str) -> str:
    return f"{collective} {size} B {data_type} {parameters}".strip()


@lru_cache(maxsize=16)
def _places(columns: tuple[str, ...]) -> list[int]:
    """The column indexes of `redop` and `root`, or 0 for a missing column."""
    return [columns.index(key) if key in columns else 0 for key in ("redop", "root")]


@lru_cache(maxsize=256)
def _parameters(redop: str, root: str, ranks: int | str) -> str:
    given = {"op": redop, "root": root, "ranks": ranks}
    return labelled("", {key: value for key, value in given.items() if value not in ("none", "-1")})


def _add_row(cells: list[str], test: _Collective, results: Results) -> None:
    redop, root = _places(test.columns)
    operation = _parameters(cells[redop] if redop else "", cells[root] if root else "", test.ranks)
    name, size = _name(test.name, cells[0], cells[2], operation), int(cells[0])
    for placement, (time, busbw, wrong, error) in _groups(test.columns, test.placements):
        rate, count = cells[busbw] if busbw else "", cells[wrong] if wrong else "0"
        group = cells[time], rate, count, cells[error] if error else ""
        _add_group(f"{name} {placement}", group, size, results)


@lru_cache(maxsize=16)
def _groups(columns: tuple[str, ...], placements: tuple[str, ...]) -> list[tuple[str, list[int]]]:
    """For each placement, where its cells are. 0 stands for one that the table lacks."""
    starts = [i for i, column in enumerate(columns) if column in _TIMES]
    found = []
    for placement, (start, end) in zip(placements, pairwise([*starts, len(columns)]), strict=False):
        places = {columns[i]: i for i in range(start, end)}
        found.append((placement, [start, *(places.get(key, 0) for key in _AFTER_THE_TIME)]))
    return found


def _add_group(name: str, group: _Group, size: float, results: Results) -> None:
    time, busbw, wrong, error = group
    miscounted = wrong != "0" and (not wrong or as_number(wrong))
    if miscounted or (error and ("*" in error or error.lower().lstrip("-") in ("nan", "inf"))):
        results.fail(name, f"wrong results: {error or wrong or 'not known'}")
        return
    results.add(name, "time", time, _MICROSECONDS)
    # One rank has no bus, and prints 0.
    if size >= _MIN_BYTES_FOR_BANDWIDTH and (rate := as_number(busbw)) != 0:
        results.add(name, "busbw", rate or busbw, _GIGABYTES_A_SECOND)
