"""rocblas-bench and hipblaslt-bench: a CSV header and a row for each problem, amid log text."""

import re
from collections.abc import Iterator
from itertools import takewhile

from bot.formats.reading import (
    FormatError,
    Record,
    Results,
    Source,
    Table,
    find_tables,
    fold,
    gpu_machine,
    labelled,
)
from bot.units import parse_unit

_RATE = re.compile(r"(?:rocblas|hipblaslt|hipblas)(gflops|gbs)")
_RATES = {"gflops": ("flops", parse_unit("GFLOP/s")), "gbs": ("bandwidth", parse_unit("GB/s"))}
_MEASURED = re.compile(r"freq|clk|^cpu|error|^[ar]tol$|^us$|efficiency|^solution|^kernel")
_SOLUTION = re.compile(r"^\[\d+\]:?")
_DEVICE = re.compile(r"^Device ID \d+ : .*?(gfx\w+)", re.MULTILINE)
_FIRST = ("transA", "transB", "m", "n", "k")
_UNSET = ("0", "none", "non-supported type")


def read(source: Source, results: Results) -> None:
    if not any(map(source.mentions, ("blas-Gflops", "blaslt-Gflops", "blas-GB/s"))):
        return
    fastest: dict[str, Record] = {}
    for name, record in _problems(source, results):
        if name not in fastest or _time(record) < _time(fastest[name]):
            fastest[name] = record
    for name, record in fastest.items():
        results.add_time(name, record.value("us"), parse_unit("us"))
        for rate in filter(None, map(_RATE.fullmatch, reversed(record.table.places))):
            metric, unit = _RATES[rate[1]]
            results.add(name, metric, record.value(rate[0]), unit)
    if fastest and (device := _DEVICE.search(source.prose)):
        results.machine = gpu_machine(arch=device[1])


def _problems(source: Source, results: Results) -> Iterator[tuple[str, Record]]:
    for table in find_tables(source, ("us",)):
        if not any(map(_RATE.fullmatch, table.places)):
            continue
        columns = _parameters(table)
        if not columns:
            raise FormatError("the parameters must come before the measurements", table.line)
        for record in table.records:
            given = {key: record.label(column) for key, column in columns.items()}
            implied = _implied(given)
            shown = {
                key: value
                for key, value in given.items()
                if (value != implied[key] if key in implied else value.lower() not in _UNSET)
            }
            # hipBLASLt repeats a problem for each solution that it tries. rocBLAS leaves out the
            # function and the precision, so two equal rows of its own may be two problems.
            solved = "hipblasltgflops" in table.places
            identity = tuple(given.items()) if solved else record.line
            yield results.distinct(labelled("", shown), identity), record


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
    """The values that go without saying: those of one product of packed matrices."""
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


def _time(record: Record) -> float:
    time = record.value("us")
    return time if isinstance(time, float) and time > 0 else float("inf")
