"""SGLang appends each run to its file, so two files may hold one load unequally often."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

from bot.results import Failure, Reading, Row

_APPENDS = "vllm"
_NUMBERED = re.compile(r"(.*) #(\d+)")
_Named = TypeVar("_Named", Row, Failure)
#: A run's name, and what it measured.
_Run = tuple[str, list[tuple[str | None, float | str]]]


class Newest(NamedTuple):
    readings: list[Reading]
    #: Loads whose earlier runs were dropped as stale, though they may have been a sweep.
    doubted: list[str]


def newest_runs(readings: Sequence[Reading]) -> Newest:
    """Keep the last runs of each load, as many in each reading. The first is the reference."""
    loads = [_by_load(each) if each.format == _APPENDS else {} for each in readings]
    names: list[dict[str, str | None]] = [{} for _ in readings]
    doubted = []
    for load, first in loads[0].items() if loads else ():
        sides = [each.get(load, []) for each in loads]
        # What follows the reference's own runs was appended to them.
        own = [runs[len(first) :] if _goes_on(first, runs) else runs for runs in sides]
        count = min(map(len, filter(None, own)))
        if all(len(runs) in (0, count) for runs in sides):
            continue
        if not any(_goes_on(first, runs) for runs in sides):
            doubted.append(load)
        for runs, renamed in zip(sides, names, strict=True):
            for number, (name, _) in enumerate(runs, count - len(runs) + 1):
                renamed[name] = None if number < 1 else f"{load} #{number}" if number > 1 else load
    kept = [
        replace(each, rows=_renamed(each.rows, new), failures=_renamed(each.failures, new))
        if new
        else each
        for each, new in zip(readings, names, strict=True)
    ]
    return Newest(kept, doubted)


def _by_load(reading: Reading) -> dict[str, list[_Run]]:
    measured: dict[str, list[tuple[str | None, float | str]]] = defaultdict(list)
    for row in reading.rows:
        measured[row.name].append((row.metric, row.value))
    for failure in reading.failures:
        measured[failure.name or ""].append((failure.metric, failure.reason))
    loads = defaultdict(list)
    for name in sorted(measured, key=_load_and_number):
        loads[_load_and_number(name)[0]].append((name, measured[name]))
    return loads


def _load_and_number(name: str) -> tuple[str, int]:
    found = _NUMBERED.fullmatch(name)
    return (found[1], int(found[2])) if found and len(found[2]) < 10 else (name, 1)


def _goes_on(first: list[_Run], runs: list[_Run]) -> bool:
    return len(runs) > len(first) and runs[: len(first)] == first


def _renamed(entries: list[_Named], names: dict[str, str | None]) -> list[_Named]:
    return [
        replace(each, name=name, aliases=tuple(alias for alias in each.aliases if alias != name))
        for each in entries
        if (name := names.get(each.name or "", each.name))
    ]
