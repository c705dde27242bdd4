"""One more launch of each side, in which the loader lists the libraries of a regression."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from bot.compare.result import ComparedRow
from bot.measure.explain.environment import Recorder
from bot.measure.interrupts import DeadlineError
from bot.measure.places import files
from bot.measure.places.place import PlaceError
from bot.measure.rounds.variant_rounds import VariantRounds, cases_behind
from bot.measure.sides import installed
from bot.measure.sides.side import Side
from bot.report.ratios import size_of_change
from bot.results import SideName, Target

#: With its rows, the worst first.
Regression = tuple[VariantRounds, list[ComparedRow]]
#: Launches a variant once, for so many seconds at most. False if that failed.
Launch = Callable[[VariantRounds, Side, float], bool]
#: The shared libraries that a variant loaded on a side.
Loaded = dict[tuple[SideName, Target], list[Path]]

#: At most this many benchmarks of a suite are launched.
_MOST_BENCHMARKS = 3
#: Nearly all libraries are loaded as a program starts.
_SECONDS = 60


def worth_listing(regressions: Iterable[Regression]) -> list[Regression]:
    """The worst variant of each suite's worst benchmarks. No library explains a file's size."""
    by_suite: dict[str, dict[Target, Regression]] = {}
    for variant, rows in sorted(regressions, key=lambda each: -size_of_change(each[1][0])):
        target, run = variant.spec.target, variant.sides["head"].samples.run
        sizes = {(row.name, row.metric) for row in run.rows if row.origin == "sizes"}
        if printed := [row for row in rows if (row.key.name, row.key.metric) not in sizes]:
            by_suite.setdefault(target.suite, {}).setdefault(target.whole, (variant, printed))
    return [each for own in by_suite.values() for each in list(own.values())[:_MOST_BENCHMARKS]]


def list_libraries(
    regressions: Iterable[Regression],
    sides: Mapping[SideName, Side],
    launch: Launch,
    recorder: Recorder,
) -> Loaded:
    loaded: Loaded = {}
    for each in regressions:
        with suppress(OSError, PlaceError, DeadlineError):
            loaded |= _list(each, sides, launch, recorder)
    return loaded


def _list(
    regression: Regression, sides: Mapping[SideName, Side], launch: Launch, recorder: Recorder
) -> Loaded:
    variant, rows = regression
    base, head = variant.sides["base"].samples, variant.sides["head"].samples
    keys = [(row.key.name, row.key.metric) for row in rows]
    variant.filters.narrow(cases_behind(keys, base, head), head.cases.values())
    suite, found, whole = variant.spec.target.suite, {}, True
    one_commit = len({(e.recipe.commit, e.recipe.working_tree) for e in sides.values()}) == 1
    paths: Loaded = {}
    for name, side in sides.items():
        folders = side.folders(suite)
        side.place.call(files.make_empty, log := folders.root / "loader")
        overrides = side.recipe.overrides | installed.loader_variables(log)
        logging = replace(side, recipe=replace(side.recipe, overrides=overrides))
        whole &= launch(variant, logging, _SECONDS)
        paths[name, variant.spec.target] = own = side.place.call(installed.loaded_files, log)
        found[name] = side.place.call(installed.libraries, own, folders, one_commit=one_commit)
        side.place.call(files.make_empty, log)
    # A launch that was cut short, or has another loader, does not show what a side lacks.
    whole &= all(found.values())
    both = found["base"].keys() & found["head"].keys()
    for name, loaded in found.items():
        known = {library: loaded[library] for library in (loaded if whole else sorted(both))}
        recorder.note_libraries(name, suite, known)
    return paths
