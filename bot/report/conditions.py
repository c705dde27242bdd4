"""Where and how the rows were measured, and the warnings about that."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

from bot.compare.result import Comparison, Method, RunnerSummary
from bot.results import Machine
from bot.text import counted, duration

_METHODS: dict[Method, str] = {
    "interleaved": "interleaved",
    "history": "against history",
    "single": "one value a side",
    "exact": "exact values",
}
_UNCONFIRMED: dict[Method, str] = {
    "history": "the two sides were not measured together, so the noise comes from earlier runs",
    "single": "each side is a single launch and the noise is unknown, so a change may be chance",
}
_STOPS = {"deadline": "The deadline", "interrupt": "An interrupt"}


@dataclass(frozen=True)
class Conditions:
    #: Each runner's name, and its hardware, method and time. Result files have no name.
    runners: list[tuple[str, str]]
    #: A sentence on why some verdicts are not confirmed. It holds no user text.
    caveat: str
    warnings: list[str]

    @classmethod
    def of(cls, comparison: Comparison) -> "Conditions":
        used: dict[str, set[tuple[Method | None, int]]] = defaultdict(set)
        for runner, method, rounds in {(r.key.runner, r.method, r.rounds) for r in comparison.rows}:
            used[runner].add((method, rounds))
        runners = [
            (
                each.name,
                _joined(
                    " · ",
                    _machine(each.machine),
                    _joined(", ", _method(used[each.name]), _time(each), _kept(each, comparison)),
                ),
            )
            for each in comparison.runners
        ]
        methods = {method for each in used.values() for method, _ in each}
        warnings = [*comparison.warnings, *_early_stops(comparison), *_retries(comparison)]
        return cls(runners, _caveat(methods), list(dict.fromkeys(warnings)))


def _machine(machine: Machine) -> str:
    model = machine.gpu or machine.arch
    if model and machine.gpus > 1:
        model = f"{machine.gpus} × {model}"
    if machine.gpu and machine.arch:
        model = f"{model} ({machine.arch})"
    return _joined(
        ", ",
        model or machine.cpu,
        machine.partition,
        machine.driver and f"driver {machine.driver}",
        machine.rocm and f"ROCm {machine.rocm}",
    )


def _method(used: Collection[tuple[Method | None, int]]) -> str:
    methods = {method for method, _ in used}
    names = [words for method, words in _METHODS.items() if method in methods]
    rounds = sorted({rounds for method, rounds in used if method == "interleaved" and rounds})
    if len(rounds) > 1:
        names.append(f"{rounds[0]} to {rounds[-1]} rounds")
    elif rounds:
        names.append(counted(rounds[0], "round"))
    return ", ".join(names)


def _time(runner: RunnerSummary) -> str:
    if not runner.build_seconds:
        return duration(runner.seconds) if runner.seconds else ""
    measuring = max(runner.seconds - runner.build_seconds, 0)
    return f"{duration(runner.build_seconds)} building, {duration(measuring)} measuring"


def _kept(runner: RunnerSummary, comparison: Comparison) -> str:
    """The suites are named unless all of the runner's have that side's build kept."""
    measured = {each.head.suite for each in comparison.details if each.runner == runner.name}
    sides = []
    for side, builds in groupby(runner.kept, key=lambda build: build.side):
        suites = [build.suite for build in builds]
        sides.append(side if measured <= set(suites) else f"{side} ({', '.join(suites)})")
    return f"kept {'builds' if sides[1:] else 'build'} for {' and '.join(sides)}" if sides else ""


def _caveat(methods: Collection[Method | None]) -> str:
    causes = [words for method, words in _UNCONFIRMED.items() if method in methods]
    if not causes:
        return ""
    scope = (
        "Some verdicts are" if "interleaved" in methods or "exact" in methods else "Verdicts are"
    )
    return f"{scope} not confirmed: {'; or '.join(causes)}."


def _early_stops(comparison: Comparison) -> list[str]:
    stops = [detail.head.stopped for detail in comparison.details]
    return [
        f"{cause} ended {counted(stops.count(stop), 'benchmark')} early."
        for stop, cause in _STOPS.items()
        if stop in stops
    ]


def _retries(comparison: Comparison) -> list[str]:
    found = []
    labels = comparison.columns[comparison.candidate].label, comparison.columns[0].label
    for detail in comparison.details:
        for label, run in zip(labels, (detail.head, detail.base), strict=True):
            if run and run.retries:
                runner = detail.runner if len(comparison.runners) > 1 else None
                name = _joined(" / ", runner, *run.target)
                retries = "1 retry" if run.retries == 1 else f"{run.retries} retries"
                found.append(f"{name} needed {retries} on {label}.")
    return found


def _joined(separator: str, *parts: str | None) -> str:
    return separator.join(filter(None, parts))
