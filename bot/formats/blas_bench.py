"""rocblas-bench and hipblaslt-bench: a CSV header and a row for each problem, amid log text."""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import NamedTuple

from bot.formats.reading import (
    FormatError,
    Results,
    Source,
    Table,
    TableRow,
    Unreadable,
    as_number,
    find_tables,
    fold,
    labelled,
)
from bot.units import parse_unit

_RATE = re.compile(r"(?:rocblas|hipblaslt|hipblas)(gflops|gbs)")
_RATES = {"gflops": ("flops", parse_unit("GFLOP/s")), "gbs": ("bandwidth", parse_unit("GB/s"))}
_MEASURED = re.compile(r"freq|clk|^cpu|error|^[ar]tol$|^us$|efficiency|^solution|^kernel")
_SOLUTION = re.compile(r"^\[(\d{1,9})\]:?")
#: The columns that say how long or on which device a problem was timed.
_SETTINGS = (
    "iters",
    "cold_iters",
    "hot_iters",
    "rotating_buffer",
    "use_gpu_timer",
    "flush",
    "device",
)
_FIRST = ("transA", "transB", "m", "n", "k")
_CHECK = re.compile(r"^[ar]tol$|^normerror")
_NARROW_TYPE = re.compile(r"b?f[468]")
_HEADER_PART = re.compile(r"transA,transB,|,(?:roc|hip)blas(?:lt)?-Gflops")
_UNSET = ("0", "none", "non-supported type")


class _BlasProblem(NamedTuple):
    #: Where its text starts. The tools report a failed check before the row.
    line: int
    name: str
    solutions: list[TableRow]


def read(source: Source, results: Results) -> None:
    if not any(map(source.mentions, ("blas-Gflops", "blaslt-Gflops", "blas-GB/s"))):
        return
    tables = [
        each for each in find_tables(source, ("us",)) if any(map(_RATE.fullmatch, each.places))
    ]
    problems: list[_BlasProblem] = []
    ended = 0
    for name, record in _records(tables, results):
        if (
            problems
            and problems[-1].name == name
            and _continues(problems[-1].solutions[-1], record, source)
        ):
            problems[-1].solutions.append(record)
        else:
            problems.append(_BlasProblem(ended + 1, name, [record]))
        ended = record.line
    # A damaged line could be any problem's fastest solution, so it fails them all.
    damage = next(_damage(source, tables), None)
    if damage and not problems:
        results.fail("a problem", damage)
    for line, name, solutions in problems:
        results.begin(line, settings=_SETTINGS)
        if damage:
            results.fail(name, damage)
        else:
            _add(name, solutions, results)


def _damage(source: Source, tables: list[Table]) -> Iterator[Unreadable]:
    headers = {table.line for table in tables}
    for number, line in enumerate(source.lines, 1):
        if number not in headers and _HEADER_PART.search(line):
            yield Unreadable.line(line)
    for record in (record for table in tables for record in table.records):
        record.require("us", *filter(_CHECK.search, record.table.places))
        if not isinstance(record.value("us"), float):
            yield record.damage or Unreadable.line(",".join(record.cells))


def _continues(last: TableRow, record: TableRow, source: Source) -> bool:
    """hipBLASLt repeats a problem for each solution that it tries, and then for the winner."""
    between = "\n".join(source.lines[last.line : record.table.line - 1])
    if "Winner" in between or record.table is last.table:
        return True
    numbers = [_SOLUTION.match(each.table.columns[0]) for each in (last, record)]
    return "Is supported" not in between and bool(
        numbers[0] and numbers[1] and int(numbers[1][1]) > int(numbers[0][1])
    )


def _add(name: str, solutions: list[TableRow], results: Results) -> None:
    if reason := next(filter(None, map(_failure, solutions)), None):
        results.fail(name, reason)
        return
    record = min(solutions, key=_time)
    solution = record.text("solutionname") or record.text("kernelname")
    labels = {"solution": solution} if solution else None
    results.add_time(name, record.value("us"), parse_unit("us"), labels=labels)
    for rate in filter(None, map(_RATE.fullmatch, reversed(record.table.places))):
        metric, unit = _RATES[rate[1]]
        results.add(name, metric, record.value(rate[0]), unit, labels=labels)


def _failure(record: TableRow) -> str | None:
    """How `--verify` found the answer to be wrong."""
    checks = [key for key in record.table.places if _CHECK.search(key)]
    # Neither tool prints its limit on the norm. These are above what any precision needs.
    limit = 0.5 if any(map(_NARROW_TYPE.match, record.cells)) else 0.1
    for key in checks:
        text = record.text(key)
        error = as_number(text.replace(",", ".")) if key.startswith("norm") else None
        if text.lower().startswith("fail") or (error is not None and not error <= limit):
            return f"wrong results: {record.table.columns[record.table.places[key]]} is {text}"
    return None


def _records(tables: list[Table], results: Results) -> Iterator[tuple[str, TableRow]]:
    for table in tables:
        columns = _parameters(table)
        if not columns:
            raise FormatError("the parameters must come before the measurements", table.line)
        for record in table.records:
            record.require(*columns.values())
            given = {key: record.label(column) for key, column in columns.items()}
            implied = _implied(given)
            shown = {
                key: value
                for key, value in given.items()
                if (value != implied[key] if key in implied else value.lower() not in _UNSET)
            }
            # rocBLAS leaves out the function and the precision, so two equal rows of its own
            # may be two problems.
            solved = "hipblasltgflops" in table.places
            identity = tuple(given.items()) if solved else record.line
            yield results.distinct(labelled("", shown) or "a row", identity), record


def _parameters(table: Table) -> dict[str, str]:
    """Each parameter's key in a name, and its column. Versions differ in the columns' order."""
    # New versions add statistics after the measurements, under names that cannot be foreseen.
    before = takewhile(lambda column: not _RATE.fullmatch(fold(column)), table.columns)
    columns = {_key(each): fold(each) for each in before if not _MEASURED.search(fold(each))}
    return {key: columns[key] for key in [*_FIRST, *sorted(columns)] if key in columns and key}


def _key(column: str) -> str:
    key = "_".join(_SOLUTION.sub("", column).lower().split())
    return next((first for first in _FIRST if first.lower() == fold(key)), key)


def _implied(given: dict[str, str]) -> dict[str, str]:
    """Defaults that are left out of names: those of a single product of packed matrices."""
    implied = {"alpha": 1, "batch_count": 1}
    sizes = [given.get(key, "") for key in "mnk"]
    if all(re.fullmatch(r"\d{1,15}", size) for size in sizes):
        m, n, k = map(int, sizes)
        implied |= {
            "lda": m if given.get("transA", "").upper() == "N" else k,
            "ldb": k if given.get("transB", "").upper() == "N" else n,
            "ldc": m,
            "ldd": m,
            "stride_a": m * k,
            "stride_b": k * n,
            "stride_c": m * n,
            "stride_d": m * n,
        }
    return {key: str(value) for key, value in implied.items()}


def _time(record: TableRow) -> float:
    time = record.value("us")
    return time if isinstance(time, float) and time > 0 else float("inf")
