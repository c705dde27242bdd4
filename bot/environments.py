"""What surrounds a side's code, and what differs in that between two sides."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

#: In the order in which reports list them.
Kind = Literal["image", "variable", "package", "submodule", "library"]
#: By kind, each name's version or value. A kind that was not recorded is left out.
Parts = dict[Kind, dict[str, str]]

#: The name of the one entry of the kind `image`.
IMAGE = "image"
_DIGEST = "@sha256:"


@dataclass(frozen=True, slots=True)
class Environment:
    """Suites with the same parts share one, so that a stored run lists its packages once."""

    suites: list[str]
    parts: Parts


@dataclass(frozen=True, slots=True)
class Difference:
    """Plain, foreign text. A side that lacks the name has None."""

    kind: Kind
    name: str
    base: str | None
    head: str | None

    @property
    def shown(self) -> tuple[str | None, str | None]:
        """Both values, with a digest or commit only where nothing else tells them apart."""
        if self.kind == "submodule":
            return self.base and self.base[:10], self.head and self.head[:10]
        if self.kind != "image" or not (self.base and self.head):
            return self.base, self.head
        (old, _, before), (new, _, after) = (v.partition(_DIGEST) for v in (self.base, self.head))
        if old != new:
            return old, new
        return f"{old}{_DIGEST}{before[:12]}", f"{new}{_DIGEST}{after[:12]}"


@dataclass(frozen=True, slots=True)
class SuiteDifferences:
    runner: str
    suite: str
    differences: list[Difference]


def grouped(by_suite: Mapping[str, Parts]) -> list[Environment]:
    found: list[Environment] = []
    for suite, parts in by_suite.items():
        if same := next((each for each in found if each.parts == parts), None):
            same.suites.append(suite)
        else:
            found.append(Environment([suite], parts))
    return found


def lasting(environments: Sequence[Environment]) -> list[Environment]:
    """Without the libraries, which are those of whichever benchmarks regressed in that run."""
    return grouped(
        {
            suite: {kind: found for kind, found in each.parts.items() if kind != "library"}
            for each in environments
            for suite in each.suites
        }
    )


def parts_of(environments: Sequence[Environment], suite: str) -> Parts:
    return next((each.parts for each in environments if suite in each.suites), {})


def differences(base: Parts, head: Parts) -> Iterator[Difference]:
    """Of the kinds that both sides recorded."""
    for kind in get_args(Kind):
        if kind in base and kind in head:
            old, new = base[kind], head[kind]
            for name in sorted({name for name, _ in old.items() ^ new.items()}):
                yield Difference(kind, name, old.get(name), new.get(name))


def distinct(found: Iterable[Difference]) -> list[Difference]:
    """Each once, kind by kind. What both sides have comes before what one lacks."""
    order = get_args(Kind)
    return sorted(
        dict.fromkeys(found),
        key=lambda each: (order.index(each.kind), None in (each.base, each.head)),
    )


def of_suites(
    found: Iterable[SuiteDifferences], places: Collection[tuple[str, str]] | None = None
) -> list[Difference]:
    """`places` are runners, each with a suite. With None, all count."""
    wanted = (each for each in found if places is None or (each.runner, each.suite) in places)
    return distinct(difference for each in wanted for difference in each.differences)


def side_labels(found: Iterable[Difference]) -> tuple[str, str] | None:
    """Names for two sides of one commit, such as `BACKEND=ck`. None if no setting differs."""
    settings: dict[tuple[Kind, str], list[Difference]] = {}
    for each in found:
        if each.kind in ("image", "variable"):
            settings.setdefault((each.kind, each.name), []).append(each)

    def label(each: Difference, value: str | None) -> str:
        if value is None:
            return f"no {each.name}"
        return value if each.kind == "image" else f"{each.name}={value}"

    def values(setting: list[Difference], side: int) -> str:
        """Suites and runners may each have their own, and the label stands over all rows."""
        return " or ".join(dict.fromkeys(label(each, each.shown[side]) for each in setting))

    base, head = (" ".join(values(each, side) for each in settings.values()) for side in (0, 1))
    return (base, head) if base != head else None
