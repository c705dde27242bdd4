"""SYCL-Bench: the CSV of `--output`, or the text that it prints without."""

import re
from collections.abc import Iterator

from bot.formats.reading import (
    Results,
    Source,
    Unreadable,
    fold,
    labelled,
    table_records,
)
from bot.formats.reading.error import quoted
from bot.units import parse_unit

_HEADING = re.compile(r"\s*\*{5,} Results for (.+)", re.IGNORECASE)
_TIME = "runtimemedian"
_NEEDED = ("problemsize", "localsize", "verification", _TIME)
_TAGS = {"device": "devicename", "implementation": "syclimplementation"}


def read(source: Source, results: Results) -> None:
    if not source.mentions(_TIME) and not source.mentions("***** Results for"):
        return
    for record in table_records(source, results, "benchmarkname", _TIME):
        record.require("problemsize", "localsize", "verification")
        fields = {key: record.label(key) for key in ("problemsize", "localsize")}
        fields |= {key: record.text(key) for key in ("verification", *_TAGS.values())}
        _add(record.name("benchmarkname"), fields, record.value(_TIME), results)
    blocks = [each for each in _blocks(source) if each[2].keys() & {_TIME, "problemsize"}]
    # All blocks of a run have the same keys, so a missing key means that the block is damaged.
    usual = {key for *_, fields in blocks for key in _NEEDED if key in fields}
    for line, name, fields in blocks:
        results.begin(line)
        if name and all(map(fields.get, usual)):
            _add(name, fields, fields.get(_TIME, "").removesuffix("[s]"), results)
        else:
            results.fail(
                name or "a benchmark", Unreadable(f"the block in line {line} is not whole")
            )


def _add(case: str, fields: dict[str, str], seconds: object, results: Results) -> None:
    name = labelled(case, {"size": fields.get("problemsize"), "local": fields.get("localsize")})
    results.name_gpu(fields.get("devicename", ""))
    results.separate({tag: fields.get(key, "") for tag, key in _TAGS.items()})
    verification = fields.get("verification", "").upper()
    if verification.startswith("FAIL"):
        results.fail(name, "verification failed")
    elif verification not in ("", "PASS", "N/A") and not isinstance(seconds, Unreadable):
        results.fail(name, f"its verification says {quoted(verification)}")
    else:
        unit, local = parse_unit("s"), ("local",) if fields.get("localsize") else ()
        results.add(name, "time", seconds, unit, case=case, cure="raise --size", settings=local)


def _blocks(source: Source) -> Iterator[tuple[int, str, dict[str, str]]]:
    """Each block's line, name and fields. One whose heading was lost has no name."""
    if not source.mentions("***** Results for"):
        return
    start, name, fields = 1, "", dict[str, str]()
    for number, line in enumerate(source.lines, 1):
        key, colon, value = line.partition(":")
        heading = _HEADING.match(line)
        if heading or (colon and fold(key) in _NEEDED and fold(key) in fields):
            yield start, name, fields
            whole = heading and line.rstrip().endswith("*")
            start, name, fields = number, heading[1].strip("* ") if heading and whole else "", {}
        if colon:
            fields.setdefault(fold(key), value.strip())
    yield start, name, fields
