"""What a pull request's trailers and labels ask for. The trailers follow IREE's rules."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from bot.github.commands import split_names
from bot.github.prose import plain_lines

_TRAILER = re.compile(r"(skip-ci|ci-exactly|ci-extra|ci-skip)\s*:(.*)", re.IGNORECASE)
_LABEL = re.compile(r"\s*(ci-exactly|benchmarks)\s*:(.*)", re.IGNORECASE)


@dataclass(frozen=True)
class Directives:
    """None means "not given", which differs from an empty list."""

    skip_reason: str | None
    exactly: list[str] | None
    extra: list[str] | None
    skip: list[str] | None
    #: The names of each `benchmarks:` label.
    added: list[list[str]]
    conflict: str | None


def only_trailers(description: str) -> str:
    """A description that asks for the same, with nothing else in it."""
    return "\n".join(f"{key}: {value}" for key, value in _trailers(description).items())


def _trailers(description: str) -> dict[str, str]:
    """If a trailer is repeated, the last one wins."""
    matches = filter(None, map(_TRAILER.fullmatch, plain_lines(description)))
    return {match[1].lower(): match[2].strip() for match in matches}


def read_directives(description: str, labels: Iterable[str]) -> Directives:
    """Labels add up."""
    trailers = _trailers(description)
    lists = {key: split_names(value) for key, value in trailers.items() if key != "skip-ci"}
    crowded = [key for key, names in lists.items() if len(names) > 1 and _has_all(names)]
    added = []
    for label in filter(None, map(_LABEL.fullmatch, labels)):
        if label[1].lower() == "benchmarks":
            added.append(split_names(label[2]))
        else:
            lists.setdefault("ci-exactly", []).extend(split_names(label[2]))
    return Directives(
        skip_reason=trailers.get("skip-ci"),
        exactly=lists.get("ci-exactly"),
        extra=lists.get("ci-extra"),
        skip=lists.get("ci-skip"),
        added=added,
        conflict=f"'all' must stand alone in {crowded[0]}"
        if crowded
        else _conflict(lists, "skip-ci" in trailers),
    )


def _has_all(names: list[str]) -> bool:
    return "all" in map(str.lower, names)


def _conflict(lists: dict[str, list[str]], skipped: bool) -> str | None:
    if skipped and lists:
        return f"skip-ci cannot be combined with {' or '.join(lists)}; remove one"
    if "ci-exactly" in lists and (others := [key for key in lists if key != "ci-exactly"]):
        return f"ci-exactly cannot be combined with {' or '.join(others)}; remove one"
    left_out = {name.lower() for name in lists.get("ci-skip", ())}
    if both := [name for name in lists.get("ci-extra", ()) if name.lower() in left_out]:
        return f"{both[0]!r} is in both ci-extra and ci-skip; remove one"
    return None
