"""Holding result files to the budgets, and fitting the budgets to them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from bot.budgets.check import check_budgets, governed_rows, match_budgets, refit_to
from bot.commands.compare import is_saved_run, load_run
from bot.compare.result import Column, ComparedRow, Comparison, ReportedFailure, RunnerSummary
from bot.config import Budget, Config, FormatSpec
from bot.config.rewrite import rewrite_budgets
from bot.config.rows import glob_matches
from bot.devices.models import MODELS, model_named, unknown_gpus
from bot.devices.nvidia.chips import ARCHES
from bot.errors import InputError, suggest
from bot.formats.reading import gpu_machine
from bot.results import Machine, Place, RowKey, Run


@dataclass(frozen=True)
class FileOrigin:
    """What a result file does not say of itself. Empty text is not known."""

    runner: str = ""
    suite: str = ""
    benchmark: str = ""
    #: A model or a gfx target, and perhaps a partition: `MI300X/CPX`.
    gpu: str = ""

    @property
    def place(self) -> Place:
        return Place(self.runner, self.suite, self.benchmark)


def load_results(
    paths: Sequence[Path], spec: FormatSpec | None, origin: FileOrigin, config: Config
) -> list[Run]:
    """Files as runs. One whose origin leaves open which budget is its own must be named for it."""
    _check_names(origin, config)
    runs = []
    for path in paths:
        known = origin
        run = _load(path, spec, known, config)
        while rivals := next(_rivals(run, config.budgets), None):
            place, names = rivals
            name = path.name.removesuffix(path.suffix)
            if name not in names:
                raise InputError(
                    f"{path}: its rows have budgets for more than one {place} "
                    f"({', '.join(sorted(names))}); say which it is from with --{place} NAME"
                )
            known = replace(known, **{place: name})
            run = _load(path, spec, known, config)
        runs.append(run)
    return runs


def check_results(runs: Sequence[Run], config: Config) -> Comparison:
    origins = {b.target.on(run.runner) for run in runs for b in run.benchmarks}
    budgets = [b for b in config.budgets if any(map(b.selects_place, origins))]
    checked = check_budgets(budgets, runs, complete=True, config=config)
    column = Column("Results", "candidate", runs[0].commit, runs[0].dirty)
    comparison = Comparison([column], config.threshold, budgets=checked.checks)
    comparison.runners = list(
        {r.runner: RunnerSummary(r.runner, r.machine, 0) for r in runs}.values()
    )
    comparison.warnings = _left_out(budgets, runs, nothing_checked=not checked.checks)
    comparison.warnings += unknown_gpus(config, [run.machine for run in runs])
    rowless = (check.key for check in checked.checks if check.key not in checked.covered)
    if any(key.benchmark for key in rowless) and not all(each.benchmark for each in origins):
        comparison.warnings.append("To check one benchmark's budgets only, add --benchmark NAME.")
    for run in runs:
        comparison.rows += _rows(run, checked.covered, config)
        for each in run.benchmarks:
            comparison.gates[each.suite] = config.gate_for_files(each.suite)
            comparison.failures += [
                ReportedFailure(run.runner, each.suite, each.benchmark, column, failure)
                for failure in each.failures
            ]
    return comparison


def update_budgets(path: Path, runs: Sequence[Run], config: Config, headroom: float) -> list[str]:
    """Fit each budget to the rows that it governs, and say what changed."""
    fitted, changes = {}, []
    for number, rows in sorted(governed_rows(list(match_budgets(config.budgets, runs))).items()):
        old = config.budgets[number]
        new = refit_to(old, rows, headroom)
        if new is not None and new != old:
            fitted[number] = new
            changes += [
                f"budget {number + 1}: {kind} {before} → {after}"
                for kind, limits in new.limits().items()
                for before, after in zip(old.limits()[kind], limits, strict=True)
                if before != after
            ]
    if fitted:
        rewrite_budgets(path, fitted)
    return changes


def _check_names(origin: FileOrigin, config: Config) -> None:
    benchmarks = [name for suite in config.suites.values() for name in suite.benchmarks]
    declared = list(config.runners), list(config.suites), benchmarks
    for place, names in zip(Place._fields, declared, strict=True):
        known = names + [glob for budget in config.budgets if (glob := getattr(budget, place))]
        name = getattr(origin, place)
        if name and not any(glob_matches(glob, name) for glob in known):
            raise InputError(f"there is no {place} {name!r}; {suggest(name, known)}")


def _load(path: Path, spec: FormatSpec | None, origin: FileOrigin, config: Config) -> Run:
    if spec is None and not is_saved_run(path):
        spec = _format_of(origin, config)
    named = _machine(origin.gpu, Machine(), config) if origin.gpu else None
    run = load_run(path, spec, config, origin.place, named)
    if origin.gpu:
        run.machine = _machine(origin.gpu, run.machine, config)
    run.runner = origin.runner or run.runner
    homes = [name for name, suite in config.suites.items() if origin.benchmark in suite.benchmarks]
    for each in run.benchmarks:
        each.suite = each.suite or origin.suite or (homes[0] if len(homes) == 1 else "")
        each.benchmark = each.benchmark or origin.benchmark
    return run


def _format_of(origin: FileOrigin, config: Config) -> FormatSpec | None:
    """The format that the config gives all benchmarks that the file may be from."""
    formats = [
        benchmark.format
        for suite_name, suite in config.suites.items()
        for name, benchmark in suite.benchmarks.items()
        if origin.suite in ("", suite_name) and origin.benchmark in ("", name)
    ]
    agreed = formats and all(each == formats[0] != "time" for each in formats)
    return formats[0] if agreed and (origin.suite or origin.benchmark) else None


def _machine(gpu: str, recorded: Machine, config: Config) -> Machine:
    name, _, partition = gpu.partition("/")
    recorded = replace(recorded, partition=partition.upper() or recorded.partition)
    if name.lower().startswith(("gfx", "sm_")):
        model = recorded.gpu if recorded.arch == name.lower() else None
        return replace(recorded, gpu=model, arch=name.lower())
    if model := model_named(name):
        # NVIDIA's may be named more closely than by its model, as in `H100 PCIe`.
        closer = model in ARCHES and model.lower() != name.lower()
        return replace(recorded, gpu=name if closer else model, arch=MODELS[model])
    globs = [budget.gpu.lower() for budget in config.budgets if budget.gpu]
    for spelling in name, (gpu_machine(name) or Machine()).gpu:
        if spelling and any(glob_matches(glob, spelling.lower()) for glob in globs):
            return replace(recorded, gpu=spelling)
    raise InputError(f"--gpu {name} is not known; {suggest(name, MODELS)}")


def _rivals(run: Run, budgets: Sequence[Budget]) -> Iterator[tuple[str, set[str]]]:
    """A place that the run leaves open, and the names of it that budgets for one row give."""
    names = defaultdict(set)
    for match in match_budgets(budgets, [run]):
        for place in Place._fields:
            name = getattr(budgets[match.number], place)
            if name and not getattr(match.key, place) and not {"*", "?"}.intersection(name):
                names[place, match.key].add(name)
    return ((place, each) for (place, _), each in names.items() if len(each) > 1)


def _left_out(
    budgets: Sequence[Budget], runs: Sequence[Run], *, nothing_checked: bool
) -> list[str]:
    """Why budgets were not applied, where the user may think that they were."""
    unknown = any(not (run.machine.gpu or run.machine.arch) for run in runs)
    chips = ", ".join(dict.fromkeys(budget.gpu for budget in budgets if budget.gpu))
    if unknown and chips:
        cause = f"the results do not name their GPU, and there are budgets for {chips}"
        if nothing_checked:
            raise InputError(f"{cause}; say which it was with --gpu NAME")
        return [f"Some budgets were not checked: {cause}. Say which it was with --gpu NAME."]
    if nothing_checked:
        return ["No budget applies to these results: all are for other GPUs or benchmarks."]
    return []


def _rows(run: Run, covered: set[RowKey], config: Config) -> Iterator[ComparedRow]:
    for key, (row, value) in run.values().items():
        if key in covered:
            yield ComparedRow(
                key,
                row.unit,
                row.better,
                row.exact,
                values=[value],
                changes=[None],
                threshold=config.threshold,
                verdict="new",
                reason="held against its budget, not against another run",
                budgeted=row.exact,
                binary=row.binary,
            )
