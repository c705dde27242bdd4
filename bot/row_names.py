"""Rows that are the same, though their names say that the tool was run in another way.

A name stays as the tool printed it, since budgets, `rows:` and stored runs refer to it. So the
likeness is found from the names alone, and holds for runs that any version has stored.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

from bot.results import BenchmarkRun, Failure, Run, Series, Target

_TAG = re.compile(r" #(?:\d+|[^\s=]+=\S+)(?!\S)")
#: How long or on which device something was measured, in any format's names.
_SETTING = re.compile(
    r"(?:^|[ /(,#])(?P<key>(?:n_|num_|cold_|hot_|warmup_?)?iter(?:ation)?s|repeats|repetitions"
    r"|min_time|min_warmup_time|warmup|num_times|num_prompts|rotating_buffer|use_gpu_timer|flush"
    r"|device(?:_id)?|grid|(?<=\d )local)[=:](?P<value>[\d.]+[sx]?)(?![^ /),])"
    r"|^(?P<device>device) (?P<index>\d+)(?!\S)",
    re.IGNORECASE,
)
_GO_PROCESSORS = re.compile(r"((?:^|[. ])Benchmark\S*?)-(\d{1,4})(?!\S)")
#: llama-bench lists every parameter that is not at the default of the builds that are known.
_LLAMA_TEST = re.compile(r" (?:pp\d+\+tg|pp|tg)\d+(?!\S)")
_LLAMA_PARAMETER = re.compile(r" (?!n_depth=)([a-z_]+)=(\S+)")
#: Where one output has several, the first stands for the first, and so on.
_BY_ORDER = {"device", "device_id", "main_gpu", "grid"}

_Settings = dict[str, str]
_Named = TypeVar("_Named", Series, Failure)


def tags_of(name: str) -> str:
    """The ` #2` or ` #backend=ROCm` that tells a row from its namesakes."""
    return "".join(_TAG.findall(name))


def successors(before: Collection[str], after: Collection[str]) -> dict[str, str]:
    """For each name that only `before` has, the name of that row in `after`, if there is one.

    A setting that all rows of a case share says how the tool was run. One that differs among
    them is swept, and must be equal.
    """
    gone, added = set(before).difference(after), set(after).difference(before)
    if not (gone and added):
        return {}
    old, new = _by_case(before), _by_case(after)
    found: dict[str, str] = {}
    for case in old.keys() & new.keys():
        swept = sorted(_swept(old[case].values()) | _swept(new[case].values()))
        ours, theirs = _identities(old[case], swept), _identities(new[case], swept)
        found |= {
            name: theirs[identity]
            for identity, name in ours.items()
            if name in gone and theirs.get(identity) in added
        }
    return found


def names_in(run: BenchmarkRun) -> set[str]:
    return {row.name for row in run.rows} | {each.name for each in run.failures if each.name}


def named_like(run: BenchmarkRun, other: BenchmarkRun) -> BenchmarkRun:
    """`run`, under the names that `other` has for its rows. An old name is the last alias."""
    names = successors(names_in(run), names_in(other))
    if not names:
        return run

    def renamed(each: _Named) -> _Named:
        if each.name not in names:
            return each
        return replace(each, name=names[each.name], aliases=(*each.aliases, each.name))

    return replace(
        run, rows=list(map(renamed, run.rows)), failures=list(map(renamed, run.failures))
    )


def named_like_the_last(runs: Sequence[Run]) -> list[Run]:
    """Runs in the order of time, with each row under its latest name."""
    later: dict[Target, BenchmarkRun] = {}
    found = []
    for run in reversed(runs):
        benchmarks = [
            named_like(each, later[each.target]) if each.target in later else each
            for each in run.benchmarks
        ]
        later |= {each.target: each for each in benchmarks if each.rows}
        found.append(replace(run, benchmarks=benchmarks))
    return found[::-1]


def changed_settings(before: str, after: str) -> dict[str, tuple[str, str]]:
    """How the tool was run for a row and for its successor, where that differs."""
    (case, old), (later_case, new) = _split(before), _split(after)
    pairs = ((key, old.get(key, "default"), new.get(key, "default")) for key in old | new)
    return {key: (was, now) for key, was, now in pairs if was != now and case == later_case}


def _by_case(names: Iterable[str]) -> dict[str, dict[str, _Settings]]:
    cases: dict[str, dict[str, _Settings]] = defaultdict(dict)
    for name in names:
        case, settings = _split(name)
        cases[case][name] = settings
    return cases


def _split(name: str) -> tuple[str, _Settings]:
    """What was measured, and how."""
    settings = {
        (each["key"] or each["device"]).lower(): each["value"] or each["index"]
        for each in _SETTING.finditer(name)
    }
    case = _SETTING.sub("", name) if settings else name
    if go := _GO_PROCESSORS.search(case):
        settings["processors"], case = go[2], case[: go.end(1)] + case[go.end() :]
    if llama := _LLAMA_TEST.search(case):
        parameters = case[llama.end() :]
        settings |= dict(_LLAMA_PARAMETER.findall(parameters))
        case = case[: llama.end()] + _LLAMA_PARAMETER.sub("", parameters)
    return case.strip(), settings


def _swept(rows: Collection[_Settings]) -> set[str]:
    keys = {key for settings in rows for key in settings}
    return {key for key in keys if len({settings.get(key) for settings in rows}) > 1}


def _identities(rows: dict[str, _Settings], swept: list[str]) -> dict[Hashable, str]:
    places = {}
    for key in _BY_ORDER.intersection(swept):
        values = sorted({each.get(key, "0") for each in rows.values()}, key=lambda v: v.zfill(30))
        places[key] = {value: (place, len(values)) for place, value in enumerate(values)}
    return {
        tuple(
            places[key][each.get(key, "0")] if key in places else each.get(key) for key in swept
        ): name
        for name, each in sorted(rows.items())
    }
