"""Rows that are the same, though their names say that the tool was run in another way.

A name stays as the tool printed it, since budgets, `rows:` and stored runs refer to it. The reader
that made a row declares which keys in its name are settings, and nothing else is matched.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from operator import attrgetter
from typing import TypeVar

from bot.results import BenchmarkRun, Failure, Run, Series, Target
from bot.units import parse_unit

#: The one setting that has no key: the `-8` that ends the name of a Go benchmark.
PROCESSORS = "processors"
#: The tag, and without one the label, that holds the title of a row's table.
TITLE = "table"

_TAG = re.compile(r" #(?:\d+|[^\s=]+=\S+)(?!\S)")
_LAST_WORD = re.compile(r"[ _.:(\[-]+([^ _.:(\[\])-]+)[)\]]?$")
_PROCESSORS = re.compile(r"^\S*?(?P<whole>-(?P<value>\d{1,4}))(?!\S)")
_NAMED = attrgetter("name", "metric")
#: Where one output has several, the first stands for the first, and so on.
_BY_ORDER = {"Device", "device", "main_gpu", "grid"}

#: Each name, with the keys of its settings.
Names = Mapping[str, tuple[str, ...]]
_Row = tuple[str, str]
_Settings = dict[str, str]
_Named = TypeVar("_Named", Series, Failure)


def tags_of(name: str) -> str:
    """The ` #2` or ` #backend=ROCm` that tells a row from its namesakes."""
    return "".join(_TAG.findall(name))


def settings_in(name: str, keys: Iterable[str]) -> tuple[str, ...]:
    """Those of a reader's settings that the name holds."""
    return tuple(key for key in keys if key in name and _pattern(key).search(name))


def successors(before: Names, after: Names) -> dict[str, str]:
    """For each name that only `before` has, the name of that row in `after`, if there is one.

    A setting that all rows of a case share says how the tool was run. One that differs among
    them is swept, and must be equal.
    """
    gone, added = set(before).difference(after), set(after).difference(before)
    if not (gone and added):
        return {}
    old, new = _by_case(before, after), _by_case(after, before)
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


def names_in(run: BenchmarkRun) -> Names:
    failed: Names = {each.name: () for each in run.failures if each.name}
    return {**failed, **{row.name: row.settings for row in run.rows}}


def named_like(run: BenchmarkRun, other: BenchmarkRun) -> BenchmarkRun:
    """`run`, under the names that `other` has for its rows. An old name is the last alias."""
    if list(map(_NAMED, run.rows)) == list(map(_NAMED, other.rows)) and not run.failures:
        return run
    return _with_metrics_of(_with_names_of(run, other), other)


def row_successors(before: BenchmarkRun, after: BenchmarkRun) -> dict[_Row, _Row]:
    """For each row of `before` that `after` has under another name or metric, that one."""
    pairs = zip(before.rows, named_like(before, after).rows, strict=True)
    keys = (((old.name, old.metric), (new.name, new.metric)) for old, new in pairs)
    return {old: new for old, new in keys if old != new}


def _new_names(run: BenchmarkRun, other: BenchmarkRun) -> dict[str, str]:
    """For each name that only `run` has, the name of that row in `other`, if there is one."""
    ours, theirs = names_in(run), names_in(other)
    if ours.keys() <= theirs.keys() or theirs.keys() <= ours.keys():
        return {}
    tagged = _once_tagged(run) | {with_tag: name for name, with_tag in _once_tagged(other).items()}
    by_title = {
        old: new
        for old, new in tagged.items()
        if old in ours and old not in theirs and new in theirs and new not in ours
    }
    return successors(ours, theirs) | _respelt(ours, theirs) | by_title


def _respelt(ours: Names, theirs: Names) -> dict[str, str]:
    """Names that differ only in the letter case of a header: `M=64` and `m=64`."""
    gone, added = ours.keys() - theirs.keys(), theirs.keys() - ours.keys()
    old, new = (_by_lower_keys(names) for names in (gone, added))
    pairs = ((old[key], new[key]) for key in old.keys() & new.keys())
    return {was[0]: now[0] for was, now in pairs if len(was) == len(now) == 1}


def _by_lower_keys(names: Iterable[str]) -> dict[str, list[str]]:
    spellings = defaultdict(list)
    for name in names:
        parts = (word.partition("=") for word in name.split(" "))
        words = (f"{key.lower()}={value}" if sign else key for key, sign, value in parts)
        spellings[" ".join(words)].append(name)
    return spellings


def _once_tagged(run: BenchmarkRun) -> dict[str, str]:
    """The names that rows get when another table has the same ones."""
    titles = ((row.name, row.labels.get(TITLE)) for row in run.rows if row.labels)
    return {name: f"{name} #{TITLE}={title}" for name, title in titles if title}


def _with_metrics_of(run: BenchmarkRun, other: BenchmarkRun) -> BenchmarkRun:
    """A column `ck us` is the metric `ck`, until its table gets a column `ck TFLOPS` too.

    A header's letter case makes no other metric either.
    """
    ours, theirs = ({(row.metric, row.unit) for row in each.rows} for each in (run, other))
    gone, added = (
        {(_without_unit(metric).lower(), unit): metric for metric, unit in kinds}
        for kinds in (ours - theirs, theirs - ours)
    )
    metrics = {
        (old, unit): new
        for (bare, unit), old in gone.items()
        if (new := added.get((bare, unit))) and len({bare, old.lower(), new.lower()}) < 3
    }
    if not metrics:
        return run
    rows = [replace(r, metric=metrics.get((r.metric, r.unit), r.metric)) for r in run.rows]
    return replace(run, rows=rows) if len({(r.name, r.metric) for r in rows}) == len(rows) else run


def _without_unit(metric: str) -> str:
    found = _LAST_WORD.search(metric[-100:])
    return metric.removesuffix(found[0]) if found and parse_unit(found[1]).better else metric


def _with_names_of(run: BenchmarkRun, other: BenchmarkRun) -> BenchmarkRun:
    if not (names := _new_names(run, other)):
        return run
    theirs = names_in(other)

    def renamed(each: _Named) -> _Named:
        if each.name not in names:
            return each
        return replace(each, name=names[each.name], aliases=(*each.aliases, each.name))

    rows = list(map(renamed, run.rows))
    for old, row in zip(run.rows, rows, strict=True):
        if row is not old:
            row.settings = tuple(dict.fromkeys((*old.settings, *theirs[row.name])))
    return replace(run, rows=rows, failures=list(map(renamed, run.failures)))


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


def changed_settings(row: Series) -> dict[str, tuple[str, str]]:
    """For a row that `named_like` renamed: each setting's text before and after, if it differs."""
    case, new = _split(row.name, row.settings)
    before = row.aliases[-1]
    old_case, old = (before, {}) if before == case else _split(before, row.settings)
    pairs = ((key, old.get(key, "default"), new.get(key, "default")) for key in old | new)
    return {key: (was, now) for key, was, now in pairs if was != now and case == old_case}


def _by_case(names: Names, others: Names) -> dict[str, dict[str, _Settings]]:
    """A budget, a failure and a row of an older run declare nothing, so the other side does."""
    declared = {_split(name, keys)[0] for name, keys in others.items() if keys}
    borrowed = sorted({key for keys in others.values() for key in keys})
    cases: dict[str, dict[str, _Settings]] = defaultdict(dict)
    for name, keys in names.items():
        if not keys and name not in declared and _split(name, borrowed)[0] in declared:
            keys = tuple(borrowed)
        case, settings = _split(name, keys)
        cases[case][name] = settings
    return cases


def _split(name: str, keys: Iterable[str]) -> tuple[str, _Settings]:
    """What was measured, and how."""
    settings = {}
    for key in keys:
        if found := _pattern(key).search(name):
            start, end = found.span("whole")
            settings[key], name = found["value"], name[:start] + name[end:]
    return name.strip(), settings


@lru_cache(maxsize=256)
def _pattern(key: str) -> re.Pattern[str]:
    """Such as `/iterations:10`, ` Device=0`, ` #grid=64`, or `device 0` at the start."""
    if key == PROCESSORS:
        return _PROCESSORS
    key = re.escape(key)
    after_slash = rf"(?P<slash>/){key}:"
    return re.compile(
        rf"(?P<whole>(?:{after_slash}|(?:^| #?){key}=|^{key} )(?P<value>(?(slash)[^\s/]|\S)+))"
    )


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
