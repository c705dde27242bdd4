"""One more launch of each side, in which the loader lists the libraries of a regression."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from bot.compare.result import ComparedRow
from bot.compare.runs import compare_measurements
from bot.job import Job
from bot.measure.explain.environment import Recorder
from bot.measure.interrupts import DeadlineError
from bot.measure.places import files
from bot.measure.places.place import PlaceError
from bot.measure.rounds.variant_rounds import VariantRounds, cases_behind
from bot.measure.sides import installed
from bot.measure.sides.side import Side
from bot.report.ratios import size_of_change
from bot.results import Machine, Measurement, Run, SideName, Target

#: Launches a variant once, for so many seconds at most. False if that failed.
Launch = Callable[[VariantRounds, Side, float], bool]

#: Of one suite, so many benchmarks are launched.
_MOST_BENCHMARKS = 3
#: Nearly all libraries are loaded as a program starts.
_SECONDS = 60


class LibraryLister:
    def __init__(self, job: Job, launch: Launch, recorder: Recorder) -> None:
        self._job, self._launch, self._recorder = job, launch, recorder
        self._wanted = job.explain and os.environ.get("BENCHBOT_PROFILE") != "0"
        self.regressions: list[tuple[VariantRounds, list[ComparedRow]]] = []

    def note(self, variants: Iterable[VariantRounds], machine: Machine) -> None:
        """Call when their rounds have ended."""
        for variant in variants if self._wanted else ():
            benchmark = variant.spec.benchmark
            wanted = benchmark.run and benchmark.profile and len(variant.sides) > 1
            if wanted and (rows := self._regressed(variant, machine)):
                self.regressions.append((variant, rows))

    def list_all(self, sides: Mapping[SideName, Side]) -> None:
        """For the worst variant of the worst benchmarks."""
        worst: dict[Target, tuple[VariantRounds, list[ComparedRow]]] = {}
        for each in sorted(self.regressions, key=lambda e: -max(map(size_of_change, e[1]))):
            worst.setdefault(each[0].spec.target.whole, each)
        launched = Counter[str]()
        for target, (variant, rows) in worst.items():
            launched[target.suite] += 1
            if launched[target.suite] <= _MOST_BENCHMARKS:
                with suppress(OSError, PlaceError, DeadlineError):
                    self._list(variant, rows, sides)

    def _regressed(self, variant: VariantRounds, machine: Machine) -> list[ComparedRow]:
        job, logs = self._job, (variant.sides["base"].samples, variant.sides["head"].samples)
        if any(each.broken for each in logs):
            return []
        base, head = (Run(job.runner, [each.run], machine=machine) for each in logs)
        measurement = Measurement(head, base, share=variant.share, filter=job.filter)
        comparison = compare_measurements(
            [measurement], job.config, threshold=job.threshold, budgets=False
        )
        sizes = {(row.name, row.metric) for row in logs[1].run.rows if row.origin == "sizes"}
        regressed = (row for row in comparison.rows if row.verdict == "regressed")
        return [row for row in regressed if (row.key.name, row.key.metric) not in sizes]

    def _list(
        self, variant: VariantRounds, rows: list[ComparedRow], sides: Mapping[SideName, Side]
    ) -> None:
        base, head = variant.sides["base"].samples, variant.sides["head"].samples
        keys = [(row.key.name, row.key.metric) for row in rows]
        variant.filters.narrow(cases_behind(keys, base, head), head.cases.values())
        suite, found, whole = variant.spec.target.suite, {}, True
        one_commit = len({(e.recipe.commit, e.recipe.working_tree) for e in sides.values()}) == 1
        for name, side in sides.items():
            folders = side.folders(suite)
            side.place.call(files.make_empty, log := folders.root / "loader")
            overrides = side.recipe.overrides | installed.loader_variables(log)
            logging = replace(side, recipe=replace(side.recipe, overrides=overrides))
            whole &= self._launch(variant, logging, _SECONDS)
            found[name] = side.place.call(installed.libraries, log, folders, one_commit=one_commit)
            side.place.call(files.make_empty, log)
        # A launch that was cut short, or has another loader, does not show what a side lacks.
        whole &= all(found.values())
        both = found["base"].keys() & found["head"].keys()
        for name, loaded in found.items():
            known = {library: loaded[library] for library in (loaded if whole else sorted(both))}
            self._recorder.note_libraries(name, suite, known)
