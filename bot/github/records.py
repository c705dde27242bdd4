"""What happened to a commit: runs that were queued, results, acceptances and set-up errors.

GitHub keeps every status that a commit was ever given, in order, and lets none be edited. So the
statuses are a log that jobs can add to at the same time without losing anything. A record is one
status of that log. Its facts are in the fragment of the status's link, which a browser ignores.
"""

import re
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal
from urllib.parse import parse_qsl, urlencode

from pydantic import TypeAdapter, ValidationError

RecordKind = Literal[
    # Of one suite.
    "queued",
    "result",
    "no-result",  # a job was cancelled or lost, or could not start
    "no-report",  # the report stage failed
    "accepted",
    # Of the commit.
    "error",
    "mended",
    "unmeasured",  # nothing is selected, so nothing is owed
]

#: The scope of a run that measures a suite on all of its runners.
WHOLE = "whole"
#: The scope of a run that can turn a suite red, but never green. Any other scope stands for the
#: runners and benchmarks that the change, the labels and the trailers select.
PART = "part"
#: The scopes of set-up errors, which are mended independently.
DIRECTIVES, CONFIG = "directives", "config"

_LISTS = ("blockers", "covers")


@dataclass(frozen=True)
class Record:
    kind: RecordKind
    #: Empty for a record of the commit as a whole.
    suite: str
    run_url: str
    #: For people. No rule reads it.
    text: str = field(compare=False)
    attempt: int = 0
    scope: str = WHOLE
    #: When a result was measured, in milliseconds since the epoch. It also names the result.
    measured: int = 0
    #: What fails a result's gate.
    blockers: tuple[str, ...] = ()
    #: The results that an acceptance is for.
    covers: tuple[int, ...] = ()
    #: When GitHub got it.
    posted: datetime | None = field(default=None, compare=False)

    @property
    def run(self) -> int:
        return run_of(self.run_url)

    @property
    def link(self) -> str:
        facts = {
            "record": self.kind,
            "attempt": self.attempt,
            "scope": self.scope,
            "measured": self.measured,
            **{name: ".".join(map(str, getattr(self, name))) for name in _LISTS},
        }
        return f"{self.run_url}#{urlencode({key: value for key, value in facts.items() if value})}"

    @classmethod
    def read(cls, suite: str, link: str, text: str, posted: datetime | None) -> "Record | None":
        run_url, _, fragment = link.partition("#")
        facts = dict(parse_qsl(fragment))
        lists = {name: facts[name].split(".") for name in _LISTS if name in facts}
        known = {"suite": suite, "run_url": run_url, "text": text, "posted": posted}
        try:
            return _RECORD.validate_python({**facts, **lists, **known, "kind": facts.get("record")})
        except ValidationError:
            return None


_RECORD = TypeAdapter(Record)


def run_of(url: str) -> int:
    match = re.search(r"/actions/runs/(\d+)", url)
    return int(match[1]) if match else 0
