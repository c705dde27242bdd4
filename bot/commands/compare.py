"""Result files, workload directories and saved runs, each read as a run."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bot.codec import decode
from bot.commands.compare_traces import explanation, read_given, timeline_run
from bot.compare import idle_rules
from bot.compare.result import Comparison
from bot.compare.runs import compare_runs
from bot.compare.warnings import doubt_appended
from bot.config import Config, FormatSpec
from bot.config.rename import rename_run
from bot.errors import InputError
from bot.formats import MAX_BYTES, read_path
from bot.formats.appended import newest_runs
from bot.formats.from_config import apply_settings
from bot.results import BenchmarkRun, Machine, Place, Reading, Run

# Keys that a run of benchbot's has. Google Benchmark's JSON has only the first.
_RUN_KEYS = b'"benchmarks"', b'"runner"', b'"narrowed"', b'"samples"'


def load_run(
    path: Path,
    spec: FormatSpec | None,
    config: Config,
    place: Place | None = None,
    machine: Machine | None = None,
    used: set[int] | None = None,
) -> Run:
    """`place` and `machine` are where a bare file is from, as far as the user says."""
    return _as_run(_load(path, spec, config, place, machine, used))


def _as_run(loaded: Run | Reading) -> Run:
    return loaded if isinstance(loaded, Run) else Run.of(loaded)


def _load(
    path: Path,
    spec: FormatSpec | None,
    config: Config,
    place: Place | None = None,
    machine: Machine | None = None,
    used: set[int] | None = None,
) -> Run | Reading:
    if spec is None and is_saved_run(path):
        return rename_run(decode(Run, path.read_bytes(), str(path)), config)
    reading = read_path(path, spec, fallback=config.only_custom_format())
    if config.rows:
        machine = machine or reading.machine or Machine()
        lookup = config.row_settings(place or Place(), machine, used=used)
        reading = apply_settings(reading, lookup)
    return reading


def load_folder(
    folder: Path, spec: FormatSpec | None, config: Config, problems: list[str] | None = None
) -> list[tuple[str, Run]]:
    """Every entry, in name order. With `problems`, one that cannot be read is noted there."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder of result files")
    runs = []
    for path in sorted(folder.iterdir(), key=_name_order):
        try:
            if not path.name.startswith("."):
                runs.append((path.name, load_run(path, spec, config)))
        except InputError as error:
            if problems is None:
                raise
            problems.append(str(error))
    if not runs:
        cause = f"; {problems[0]}" if problems else ""
        raise InputError(f"{folder} holds no result file that can be read{cause}")
    return runs


def compare_files(
    paths: Sequence[Path], spec: FormatSpec | None, config: Config, history: Path | None = None
) -> Comparison:
    traces = {path: read_given(path, has_format=bool(spec)) for path in dict.fromkeys(paths)}
    files: dict[Path, Run | Reading] = {}
    used = set[int]()
    for path, given in traces.items():
        if given and given.is_timeline:
            files[path] = timeline_run(given.trace, (traces[paths[0]] or given).trace)
        else:
            files[path] = _load(path, spec, config, used=used)
    readings = {path: each for path, each in files.items() if isinstance(each, Reading)}
    newest = newest_runs(list(readings.values()))
    files |= zip(readings, newest.readings, strict=True)
    loaded = {path: _as_run(each) for path, each in files.items()}
    runs = [loaded[path] for path in paths]
    problems: list[str] = []
    past = []
    if history:
        # The candidate may lie in that folder too, and must not vouch for itself.
        candidate = paths[-1].resolve()
        entries = load_folder(history, spec, config, problems)
        past = [run for name, run in entries if (history / name).resolve() != candidate]
    if any(not run.runner for run in runs):
        runs, past = list(map(_bare, runs)), list(map(_bare, past))
    comparison = compare_runs(runs, labels_for(paths), config, past)
    comparison.warnings += [f"Left out of the history: {problem}" for problem in problems]
    # With suites, a rule may be for another one's files.
    if not config.suites and not any(loaded[path].runner for path in paths):
        comparison.warnings += idle_rules.of_runs(config, runs, used)
    comparison.profiles = explanation([traces[path] for path in paths])
    doubt_appended(comparison)
    if newest.doubted:
        comparison.warnings.append(
            f"The files hold {newest.doubted[0]} unequally often. SGLang appends to its file, "
            "so only the newest runs were compared."
        )
        comparison.doubted = True
    return comparison


def labels_for(paths: Sequence[Path]) -> list[str]:
    """Short and distinct: each path without the parts that all of them share."""
    parts = [list(path.absolute().parts) for path in paths]
    if len({path.suffix for path in paths}) == 1:
        for path, each in zip(paths, parts, strict=True):
            each[-1] = each[-1].removesuffix(path.suffix) if path.is_file() else each[-1]
    distinct = len(set(map(tuple, parts)))
    while distinct > 1 and min(map(len, parts)) > 1 and len({each[-1] for each in parts}) == 1:
        parts = [each[:-1] for each in parts]
    depth = 1
    while len({tuple(each[-depth:]) for each in parts}) < distinct:
        depth += 1
    seen: Counter[str] = Counter()
    labels = []
    for each in parts:
        label = str(Path(*each[-depth:]))
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} ({seen[label]})")
    return labels


def is_saved_run(path: Path) -> bool:
    if not path.is_file() or path.stat().st_size > MAX_BYTES:
        return False
    data = path.read_bytes()
    return all(key in data for key in _RUN_KEYS)


def _bare(run: Run) -> Run:
    """A saved run as a result file would hold it, so that the two match by row name."""
    if not run.runner:
        return run
    values = run.values()
    counts = Counter((key.name, key.metric) for key in values)
    rows = []
    for key, (row, value) in values.items():
        prefix = "" if counts[key.name, key.metric] == 1 else f"{key.suite}/{key.benchmark}/"
        rows.append(replace(row, name=prefix + key.name, samples=[value]))
    failures = [failure for each in run.benchmarks for failure in each.failures]
    blanks = [blank for each in run.benchmarks for blank in each.blanks]
    only = BenchmarkRun("", "", "", rows, failures, blanks=blanks)
    return replace(run, runner="", benchmarks=[only])


def _name_order(path: Path) -> list[str]:
    """run2 comes before run10."""
    return [part.zfill(30) if part.isdigit() else part for part in re.split(r"(\d+)", path.name)]
