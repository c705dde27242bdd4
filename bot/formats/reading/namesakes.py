"""Telling apart different things that a text gives one name."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from bot.formats.reading.headers import quality_of, unit_of_name
from bot.formats.reading.naming import printable

_MAX_TAG = 80
_MAX_TAGS = 50
#: Keys that count repetitions, say when one ran, or hold what it measured.
_NOT_DESCRIBING = re.compile(
    r"(?:.*[\W_])?(?:reps?|repeats?|repetitions?|runs?|rounds?|trials?|iters?|iterations?|seed"
    r"|pid|date|time|timestamp|duration|elapsed|mean|median|avg|std|stddev|stdev|variance"
    r"|cv|err|errors?|cycles|p\d\d)(?:[\W_](?:id|index|no|number))?|index|id|samples?|",
    re.IGNORECASE,
)
#: Ignore these suffixes and judge the rest: `time_max` is measured, `seq_max` is a parameter.
_BOUND = re.compile(r"(?:^|[\W_])(?:min|max|range)$", re.IGNORECASE)
_FRACTION = re.compile(r"[-+]?\d*[.,]\d+(?:e[-+]?\d+)?%?|[-+]?\d+e-\d+", re.IGNORECASE)


@dataclass(eq=False, slots=True)
class Output:
    """What one run of a tool printed: a table, or a document."""

    #: Where it starts, if that is known.
    line: int | None
    tags: Mapping[str, str]
    #: It gave a value or a failure.
    used: bool = False
    has_failed_case: bool = False
    #: Why one of its lines cannot be read, which fails all its rows.
    damage: str | None = None
    #: The keys in its rows' names that say how the tool was run.
    settings: Sequence[str] = ()
    #: What the tool said went wrong, by the row's name, or under None for all rows.
    complaints: dict[str | None, str] = field(default_factory=dict)


@dataclass(eq=False, slots=True)
class Origin:
    """The entries of an output that are described alike."""

    number: int
    output: Output
    tags: Mapping[str, str]


def description(fields: Mapping[str, str]) -> tuple[dict[str, str], Hashable]:
    """An entry's other fields, as the arguments of `Results.describe`.

    A fraction may be a parameter or a measurement, so it separates entries but is not a tag.
    """
    given = {key: text for key, text in fields.items() if text and _describes(key)}
    unnamed = {key for key, text in given.items() if _FRACTION.fullmatch(text[:_MAX_TAG])}
    tags = {key: text for key, text in given.items() if key not in unnamed}
    return tags, tuple((key, given[key]) for key in sorted(unnamed))


@lru_cache(maxsize=1024)
def _describes(key: str) -> bool:
    key = _BOUND.sub("", key)
    unit = unit_of_name(key)
    measured = _NOT_DESCRIBING.fullmatch(key[-_MAX_TAG:]) or quality_of(key)
    return not measured and (unit.base == "B" or not unit.better)


def tell_apart(
    entries: Iterable[tuple[str, str | None, str | None, Origin]],
) -> dict[tuple[str, Origin], str]:
    """New names for the origins that share a row.

    An entry is a name, a metric, a unit and an origin. A failure has no unit, and that of a
    whole case no metric.
    """
    by_name: dict[str, list[tuple[str | None, str | None, Origin]]] = {}
    for name, metric, unit, origin in entries:
        by_name.setdefault(name, []).append((metric, unit, origin))
    taken = set(by_name)
    names = {}
    for name, uses in by_name.items():
        origins = sorted({origin for *_, origin in uses}, key=lambda origin: origin.number)
        if len(origins) == 1 or not _clash(uses):
            continue
        taken.remove(name)
        counts: Counter[str] = Counter()
        for origin, tags in zip(origins, _telling_tags(origins), strict=True):
            told = name + tags
            while told in taken:
                counts[tags] += 1
                told = f"{name}{tags} #{counts[tags] + 1}"
            taken.add(told)
            names[name, origin] = told
    return names


def _clash(uses: Sequence[tuple[str | None, str | None, Origin]]) -> bool:
    """Origins that each give other metrics of one case may share its name."""
    failed = {metric for metric, unit, _ in uses if unit is None}
    rows = {(metric, None if metric in failed else unit) for metric, unit, _ in uses}
    return None in failed or len(rows) < len(uses)


def _telling_tags(origins: Sequence[Origin]) -> list[str]:
    """For each origin, the first few tags that tell it from the others: ` #backend=ROCm`."""
    described = [{**origin.tags, **origin.output.tags} for origin in origins]
    keys = list(dict.fromkeys(key for tags in described for key in tags))
    told = [""] * len(origins)
    for key in keys[:_MAX_TAGS]:
        longer = [
            f"{so_far} #{as_tag(key)}={as_tag(tags[key])}" if tags.get(key) else so_far
            for so_far, tags in zip(told, described, strict=True)
        ]
        if len(set(longer)) > len(set(told)):
            told = longer
    return told


def as_tag(text: str) -> str:
    return "_".join(printable(text[:_MAX_TAG]).split())
