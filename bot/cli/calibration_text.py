"""What `benchbot calibrate` prints. The lines to paste come last."""

import math
from collections.abc import Iterator
from textwrap import indent

import yaml

from bot.columns import aligned
from bot.commands.calibrate import Calibration
from bot.results import BenchmarkRun
from bot.stats.calibration import BenchmarkNoise, RowNoise
from bot.stats.wording import percent
from bot.text import block, clip, counted, duration, inline, tail
from bot.units import format_values

_HEADER = "Row", "Value", "Noise", "Threshold", "Detectable", ""
_LEGEND = (
    "Noise is the spread between launches. Detectable is the smallest change that four runs\n"
    "in five will call, within the benchmark's `rounds`."
)


def describe(calibration: Calibration) -> str:
    sections = ["\n".join(_table(each)) for each in calibration.benchmarks]
    sections += failures(calibration)
    sections += [f"Warning: {inline(each)}" for each in calibration.measurement.warnings]
    if calibration.benchmarks:
        sections += [_LEGEND, _cost(calibration), "\n".join(_advice(calibration))]
    return block("\n\n".join(sections))


def failures(calibration: Calibration) -> list[str]:
    """One entry for each thing that failed, though it may have done so on both sides."""
    sides = filter(None, (calibration.measurement.base, calibration.measurement.head))
    found = {}
    for run in (run for side in sides for run in side.benchmarks):
        for failure in run.failures:
            what = ": ".join(filter(None, (_title(run), failure.name, failure.reason)))
            found[f"Failed: {inline(what)}"] = indent(tail(failure.output), "    ")
    return [f"{line}\n{output}".rstrip() for line, output in found.items()]


def _title(run: BenchmarkRun) -> str:
    return inline(f"{run.suite}/{run.benchmark} {run.variant}".strip())


def _table(benchmark: BenchmarkNoise) -> Iterator[str]:
    cost = (
        f"{counted(benchmark.run.rounds, 'round')} of {duration(benchmark.round_seconds)}; with "
        f"warm-up, a run takes about {benchmark.usual_rounds}, and {benchmark.most_rounds} at most"
    )
    yield f"{_title(benchmark.run)}: {cost if benchmark.run.command else 'read once'}"
    lines = [("", *cells) for cells in (_HEADER, *map(_cells, benchmark.rows))]
    yield from aligned(lines, f"<<{'>' * (len(_HEADER) - 2)}<")


def _cells(row: RowNoise) -> tuple[str, ...]:
    return (
        clip(inline(f"{row.name} {row.metric}".strip()), 100),
        inline(format_values([row.value], row.unit)[0]),
        "exact" if row.exact else _size(row.noise),
        f"{row.threshold * 100:g}%",
        _size(row.detectable),
        _note(row),
    )


def _size(log_ratio: float | None) -> str:
    return "-" if log_ratio is None else percent(log_ratio)


def _note(row: RowNoise) -> str:
    if row.build_gap is not None:
        return "the builds differ" + (f" by {percent(row.build_gap)}" if row.safe_threshold else "")
    return "gets no verdict" if row.detectable is None else ""


def _cost(calibration: Calibration) -> str:
    usual = sum(each.usual_rounds * each.round_seconds for each in calibration.benchmarks)
    most = sum(each.most_rounds * each.round_seconds for each in calibration.benchmarks)
    return (
        f"A run will cost about {duration(usual)}, and {duration(most)} at most, "
        f"after {duration(calibration.build_seconds)} of set-up and builds.\n"
        "It costs less where a benchmark obeys BENCHMARK_FILTER."
    )


def _advice(calibration: Calibration) -> Iterator[str]:
    rules = [
        _rule(calibration, each.run, row)
        for each in calibration.benchmarks
        for row in each.rows
        if row.build_gap is not None
    ]
    if not rules:
        yield "No row was seen to differ between the two builds, so the thresholds can stay."
        return
    yield (
        f"Two builds of one commit differ in {counted(len(rules), 'row')}, "
        "and more rounds cannot mend that. Add to the config:\n\nrows:"
    )
    for rule in rules:
        line = yaml.safe_dump(rule, default_flow_style=True, sort_keys=False, width=math.inf)
        yield f"  - {line.strip()}"


def _rule(calibration: Calibration, run: BenchmarkRun, row: RowNoise) -> dict[str, object]:
    several = len(calibration.config.runners) > 1
    runner = {"runner": calibration.measurement.head.runner} if several else {}
    place = {"suite": run.suite, "benchmark": run.benchmark, "row": row.name, "metric": row.metric}
    cure = {"threshold": f"{row.safe_threshold:.0%}"} if row.safe_threshold else {"ignore": True}
    return {**runner, **place, **cure}
