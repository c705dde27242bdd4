"""SYCL-Bench: the CSV of `--output`, or the text that it prints without."""

import re
from collections.abc import Iterator

from bot.formats.reading import Results, Source, fold, gpu_machine, labelled, table_records
from bot.units import parse_unit

_HEADING = re.compile(r"\s*\*{5,} Results for (.+)", re.IGNORECASE)
_TIME = "runtimemedian"


def read(source: Source, results: Results) -> None:
    if not source.mentions(_TIME) and not source.mentions("***** Results for"):
        return
    for record in table_records(source, "benchmarkname", _TIME):
        fields = {key: record.label(key) for key in ("problemsize", "localsize")}
        fields |= {key: record.text(key) for key in ("verification", "devicename")}
        _add(record.name("benchmarkname"), fields, record.value(_TIME), results)
    for name, fields in _blocks(source):
        if _TIME in fields or "problemsize" in fields:
            _add(name, fields, fields.get(_TIME, "").removesuffix("[s]"), results)


def _add(case: str, fields: dict[str, str], seconds: float | str, results: Results) -> None:
    name = labelled(case, {"size": fields.get("problemsize"), "local": fields.get("localsize")})
    results.machine = gpu_machine(fields.get("devicename", "")) or results.machine
    if fields.get("verification", "").upper().startswith("FAIL"):
        results.fail(name, "verification failed")
    else:
        results.add_time(name, seconds, parse_unit("s"), case=case, cure="raise --size")


def _blocks(source: Source) -> Iterator[tuple[str, dict[str, str]]]:
    name, fields = "", dict[str, str]()
    for line in source.lines:
        if heading := _HEADING.match(line):
            yield name, fields
            name, fields = heading[1].strip("* "), {}
        elif name:
            key, _, value = line.partition(":")
            fields.setdefault(fold(key), value.strip())
    yield name, fields
