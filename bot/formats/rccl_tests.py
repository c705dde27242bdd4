"""rccl-tests and nccl-tests: for each size, an out-of-place and an in-place measurement."""

import re
from dataclasses import dataclass, field

from bot.formats.reading import FormatError, Results, Source, as_number, gpu_machine, labelled
from bot.units import parse_unit

_COLLECTIVE = re.compile(r"#\s*Collective test starting:\s*(\w+)", re.IGNORECASE)
_RANK = re.compile(r"#\s*Rank\s+(\d{1,6})\s[^\]]*(?:\](.*))?", re.IGNORECASE)
_DATA = re.compile(r"\s*\d{1,20}\s+\d+\s+[A-Za-z]\w*(?:\s|$)")
_BEGUN = re.compile(r"\s*\d+(?:\s+\d+)?\s*")
_TIMES = ("time", "cputime")
#: Bandwidth has two decimals, which is too coarse for smaller messages.
_MIN_BYTES_FOR_BANDWIDTH = 1 << 18


@dataclass
class _Test:
    """What the comments above a table have said."""

    collective: str = ""
    ranks: int = 0
    columns: list[str] = field(default_factory=list)


def read(source: Source, results: Results) -> None:
    if not source.mentions("busbw"):
        return
    test = _Test()
    for number, line in enumerate(source.lines, 1):
        if line.lstrip().startswith("#"):
            _note(line.strip(), test, results)
        elif test.columns and _DATA.match(line):
            _add(line.split(), test, results, number if number == len(source.lines) else None)
    if test.columns:
        source.refuse_cut_row(_BEGUN)


def _note(comment: str, test: _Test, results: Results) -> None:
    words = comment[1:].lower().split()
    if collective := _COLLECTIVE.match(comment):
        test.collective = collective[1].removesuffix("_mpi").removesuffix("_perf")
    elif rank := _RANK.match(comment):
        test.ranks = int(rank[1]) + 1
        results.machine = gpu_machine((rank[2] or "").strip()) or results.machine
    elif "busbw" in words and any(word in _TIMES for word in words[3:]):
        test.columns = words


def _add(cells: list[str], test: _Test, results: Results, last_line: int | None) -> None:
    columns = test.columns
    starts = [i for i, column in enumerate(columns) if column in _TIMES]
    leading = dict(zip(columns[: starts[0]], cells, strict=False))
    parameters = {"op": leading.get("redop"), "root": leading.get("root")}
    parameters = {key: value for key, value in parameters.items() if value not in ("none", "-1")}
    size = f"{test.collective} {cells[0]} B {cells[2]}"
    name = labelled(size, {**parameters, "ranks": test.ranks})
    if len(cells) < len(columns) and last_line:
        raise FormatError("the last row is cut short; did the program finish?", last_line)
    ends = [*starts[1:], len(columns)]
    for placement, start, end in zip(("out-of-place", "in-place"), starts, ends, strict=False):
        group = dict(zip(columns[start:end], cells[start:end], strict=False))
        _add_group(f"{name} {placement}", group, int(cells[0]), results)


def _add_group(name: str, group: dict[str, str], size: int, results: Results) -> None:
    wrong = group.get("#wrong", "0")
    if as_number(wrong) or "*" in group.get("error", ""):
        results.fail(name, f"wrong results: {group.get('error', wrong)}")
        return
    results.add_time(name, group.get("time", group.get("cputime")), parse_unit("us"))
    # One rank has no bus, and prints 0.
    if size >= _MIN_BYTES_FOR_BANDWIDTH and as_number(group.get("busbw")) != 0:
        results.add(name, "busbw", group.get("busbw"), parse_unit("GB/s"))
