"""What happened to a commit: what is owed, the runs, their results, and acceptances.

GitHub keeps every status that a commit was ever given, in order, and lets none be edited. So the
statuses are a log that jobs can add to at the same time without losing anything. A stage packs its
records into the fragment of a status's link, which a browser ignores.
"""

import base64
import re
import secrets
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, TypeAdapter

#: The `measured` of a suite that cannot run. It is constant, so that an acceptance keeps matching.
NOT_MEASURED = 1
#: GitHub states no limit for a link, so a long batch of records is spread over several statuses.
PIECE = 800

_FRAGMENT = re.compile(r"#records=(\w+)\.(\d+)\.(\d+)\.([\w=-]+)$")


@dataclass(frozen=True)
class Work:
    """A suite, or some of it."""

    suite: str
    runners: tuple[str, ...] = ()
    #: A hash of the benchmarks that the change touches. Empty for all of them.
    benchmarks: str = ""
    #: `whole` is every benchmark on every runner, and `some` is what the pull request selects.
    #: `narrowed` is a part that a command chose. It can turn a suite red but never green.
    extent: Literal["whole", "some", "narrowed"] = "whole"
    #: A hash of what can change under one head: the merge base, the suite's workload and gate.
    basis: str = ""

    def same_basis(self, done: Iterable["Work"]) -> list["Work"]:
        """The work that has this one's basis. No other counts towards what is owed."""
        return [each for each in done if each.basis == self.basis]

    def runners_left_by(self, done: Iterable["Work"]) -> list[str]:
        shown = {runner for each in self._like(done) for runner in each.runners}
        return [runner for runner in self.runners if runner not in shown]

    def is_within(self, done: Iterable["Work"]) -> bool:
        like = self._like(done)
        return bool(like) and not self.runners_left_by(like)

    def replaces(self, other: "Work") -> bool:
        """Whole work also replaces that of a runner which the suite no longer has."""
        return other.is_within([self]) or (self.suite, self.extent) == (other.suite, "whole")

    def _like(self, done: Iterable["Work"]) -> list["Work"]:
        return [
            each
            for each in done
            if each.suite == self.suite and each.extent != "narrowed"
            if each.benchmarks in ("", self.benchmarks)
        ]


@dataclass(frozen=True)
class Subject:
    """Whose records they are. Several pull requests, and the default branch, can share a commit."""

    #: 0 for no pull request.
    pull: int = 0
    #: Empty for records that hold for any base: acceptances, and those of the input `results`.
    base: str = ""


@dataclass(frozen=True)
class _Record:
    subject: Subject
    run_url: str
    #: When GitHub got it.
    posted: datetime | None = field(default=None, compare=False, kw_only=True)

    @property
    def run(self) -> int:
        return run_of(self.run_url)


@dataclass(frozen=True)
class Owed(_Record):
    """All that a pull request owes. The latest one also says which base branch counts."""

    #: When the pull request had last changed, by GitHub's clock.
    as_of: int
    #: A hash of the labels and trailers at the time.
    asked: str = ""
    work: tuple[Work, ...] = ()
    #: `error` is a fault in the set-up. `unknown` is for another pull request on the same commit.
    state: Literal["known", "error", "unknown"] = "known"
    #: The error, or why nothing is owed.
    text: str = ""
    #: It is from an event that the API does not show yet, so a later job may see an older state.
    ahead: bool = False
    #: The suites that it owes and cannot run.
    missing: tuple[str, ...] = ()
    #: A fork's trailers when it was last approved.
    approved: str = ""
    kind: Literal["owed"] = field(default="owed", kw_only=True)


@dataclass(frozen=True)
class Left(_Record):
    """The pull request was closed, or has another head."""

    as_of: int
    kind: Literal["left"] = field(default="left", kw_only=True)


@dataclass(frozen=True)
class Queued(_Record):
    plan: str
    work: tuple[Work, ...]
    #: Someone asked for this work, so it counts even where it is not owed.
    commanded: bool = False
    kind: Literal["queued"] = field(default="queued", kw_only=True)


@dataclass(frozen=True)
class Result(_Record):
    work: Work
    #: In milliseconds since the epoch. It also identifies the result.
    measured: int
    text: str
    #: What fails the gate.
    blockers: tuple[str, ...] = ()
    #: Made by the plan stage, not by a run. It counts only while the suite is in `Owed.missing`.
    planned: bool = False
    #: Hashes of the rows that fail the gate as missing or incomparable.
    lost: tuple[str, ...] = ()
    #: If it is red for a slowdown, hashes of the rows that were worse, or may have been.
    seen: tuple[str, ...] = ()
    kind: Literal["result"] = field(default="result", kw_only=True)


@dataclass(frozen=True)
class Ended(_Record):
    """The run is over. Queued work without a result by now is lost."""

    #: The reason for any suite that is not in `reasons`.
    text: str
    reasons: dict[str, str] = field(default_factory=dict)
    state: Literal["failure", "error"] = "failure"
    kind: Literal["ended"] = field(default="ended", kw_only=True)


@dataclass(frozen=True)
class Accepted(_Record):
    suite: str
    #: The `measured` of each result that it is for.
    covers: tuple[int, ...]
    text: str
    kind: Literal["accepted"] = field(default="accepted", kw_only=True)


Record = Owed | Left | Queued | Result | Ended | Accepted
_BATCH = TypeAdapter(list[Annotated[Record, Field(discriminator="kind")]])


def pack(records: Sequence[Record]) -> list[str]:
    """The fragments of the links that carry the records."""
    data = base64.urlsafe_b64encode(zlib.compress(_BATCH.dump_json(list(records)), 9)).decode()
    name, starts = secrets.token_hex(4), range(0, len(data), PIECE)
    return [
        f"#records={name}.{number}.{len(starts)}.{data[start : start + PIECE]}"
        for number, start in enumerate(starts)
    ]


def unpack(links: Iterable[tuple[str, datetime | None]]) -> Iterator[Record]:
    """The records in these links, each with its time. A batch counts whole or not at all."""
    batches: dict[str, dict[int, str]] = {}
    for link, posted in links:
        if match := _FRAGMENT.search(link):
            pieces, number = batches.setdefault(match[1], {}), int(match[2])
            if number in pieces:  # a request that was sent again may arrive twice
                continue
            pieces[number] = match[4]
            if len(pieces) == int(match[3]):
                yield from (replace(each, posted=posted) for each in _read(pieces))


def _read(pieces: dict[int, str]) -> list[Record]:
    with suppress(ValueError, zlib.error):
        data = base64.urlsafe_b64decode("".join(pieces[number] for number in sorted(pieces)))
        return _BATCH.validate_json(zlib.decompress(data))
    return []


def run_of(url: str) -> int:
    match = re.search(r"/actions/runs/(\d+)", url)
    return int(match[1]) if match else 0
