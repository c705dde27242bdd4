"""Reading the history that github-action-benchmark keeps in data.js."""

import re
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timezone

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from bot.errors import InputError
from bot.formats.reading import NUMBER, FormatError, Results, as_number, as_text, default_metric
from bot.results import BenchmarkRun, Run, Series
from bot.units import parse_unit, scaled

_PREFIX = re.compile(r"\s*window\.BENCHMARK_DATA\s*=")
_AGGREGATE = re.compile(r"(.*)_(mean|median|stddev|cv|min|max)", re.DOTALL)
_RANGE = re.compile(rf"\s*(?:±|\+/-)?\s*({NUMBER})\s*(%?)\s*")
#: The tools that the action takes as higher-is-better. It records no other direction.
_BIGGER_IS_BETTER = {"benchmarkjs", "pytest", "customBiggerIsBetter"}


class _Model(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


class _Bench(_Model):
    name: str
    value: object
    unit: str = ""
    range: object = None


class _CommitEntry(_Model):
    id: str


class _Entry(_Model):
    commit: _CommitEntry
    #: In milliseconds since 1970, up to the year 5000.
    date: float = Field(ge=0, lt=1e14)
    tool: str = ""
    benches: list[_Bench]


class _Data(_Model):
    entries: dict[str, list[_Entry]]
    repo_url: object = Field(None, alias="repoUrl")


def is_data_js(text: str) -> bool:
    """With its prefix, or as the bare JSON of `external-data-json-path`."""
    return bool(_PREFIX.match(text) or re.match(r'\s*\{\s*"(lastUpdate|repoUrl|entries)"', text))


def read_data_js(text: str, source: str) -> list[Run]:
    """The action stores each suite by itself. Those of one commit become one run."""
    runs: dict[tuple[str, int], Run] = {}
    data = _parse(text, source)
    url = as_text(data.repo_url) or None
    for suite, entries in data.entries.items():
        repeats: Counter[str] = Counter()
        for entry in entries:
            commit = entry.commit.id
            repeats[commit] += 1
            date = datetime.fromtimestamp(entry.date / 1000, timezone.utc)
            empty = Run("", [], commit, date=date, repo_url=url)
            run = runs.setdefault((commit, repeats[commit]), empty)
            try:
                run.benchmarks.append(_benchmark(suite, entry))
            except FormatError as error:
                raise InputError(f"{source}: {suite!r} at {commit[:7]!r}: {error}") from None
    return list(runs.values())


def _parse(text: str, source: str) -> _Data:
    try:
        return _Data.model_validate_json(_PREFIX.sub("", text, count=1).rstrip().removesuffix(";"))
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"]))
        cause = f"{place}: {first['msg']}" if place else first["msg"]
        raise InputError(f"{source} is not a valid data.js: {cause}") from None


def _benchmark(suite: str, entry: _Entry) -> BenchmarkRun:
    results = Results()
    benches = _without_aggregates(entry.benches) if entry.tool == "googlecpp" else entry.benches
    for bench in benches:
        _add(bench, entry.tool, results)
    reading = results.reading("data.js")
    rows = list(map(Series.of, reading.rows))
    return BenchmarkRun(suite, "", rows=rows, failures=reading.failures)


def _without_aggregates(benches: list[_Bench]) -> Iterator[_Bench]:
    """The action stores a deviation like a time. A median or mean serves only by itself."""
    names = {bench.name for bench in benches}
    for bench in benches:
        match = _AGGREGATE.fullmatch(bench.name)
        if not match or not {f"{match[1]}_mean", f"{match[1]}_stddev"} <= names:
            yield bench
        elif match[1] not in names:
            best = "median" if f"{match[1]}_median" in names else "mean"
            if match[2] == best:
                yield bench.model_copy(update={"name": match[1]})


def _add(bench: _Bench, tool: str, results: Results) -> None:
    # A Go line with several metrics has all of the others after its first unit.
    printed = bench.unit.partition("\t")[0].strip()
    name = bench.name.removesuffix(f" - {printed}") if tool == "go" else bench.name
    unit, number = parse_unit(printed), as_number(bench.value)
    if tool == "pytest" and number:
        # The action inverts pytest-benchmark's times. Turned back, the row continues as it was.
        results.add_time(name, 1 / number, parse_unit("s"))
        return
    # Whoever chose a custom tool has stated the direction. Any other only suggests one.
    if unit.better is None or tool in ("customBiggerIsBetter", "customSmallerIsBetter"):
        unit = unit._replace(better="higher" if tool in _BIGGER_IS_BETTER else "lower")
    metric = printed if tool == "go" and unit.base != "s" else default_metric(unit)
    bounds = None
    # Catch2's deviation has a unit of its own, which the action drops.
    if number and tool != "catch2" and (match := _RANGE.fullmatch(as_text(bench.range))):
        reach = abs((as_number(match[1]) or 0) * (number / 100 if match[2] else 1))
        low, high = (scaled(number + side * reach, unit.scale) for side in (-1, 1))
        bounds = (low, high) if high - low < float("inf") else None
    results.add(name, metric, bench.value, unit, bounds=bounds)
