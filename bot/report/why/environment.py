"""What differs around the code. It is listed, since nothing shows that it is the cause."""

from collections.abc import Sequence
from itertools import groupby

from bot.compare.result import ComparedRow, Comparison
from bot.environments import Difference, of_suites
from bot.report.why.words import Quoted, Words
from bot.text import clip

#: How many of each kind are named. report.json has them all.
_NAMED = 3


def of_environment(comparison: Comparison, regressed: Sequence[ComparedRow]) -> list[Words]:
    places = {(row.key.runner, row.key.suite) for row in regressed}
    found = of_suites(comparison.environment, places)
    return [["The sides differ in ", *listed(found), "."]] if found else []


def listed(found: Sequence[Difference]) -> Words:
    """`found` is in the order of its kinds."""
    words: Words = []
    for kind, members in groupby(found, lambda each: each.kind):
        alike = list(members)
        plural = "libraries" if kind == "library" else f"{kind}s"
        words += ["; ", f"the {plural if alike[1:] else kind} "]
        words += [part for each in alike[:_NAMED] for part in (", ", *_described(each))][1:]
        if more := len(alike[_NAMED:]):
            words.append(f" and {more:,} more")
    return words[1:]


def _described(difference: Difference) -> Words:
    name: Words = [] if difference.kind == "image" else [_quoted(difference.name), " "]
    base, head = ("none" if each is None else _quoted(each) for each in difference.shown)
    return [*name, "(", base, " → ", head, ")"]


def _quoted(text: str) -> Quoted:
    return Quoted(clip(text, 100) or '""')
