"""Commit statuses: `benchbot/SUITE` for each suite, and `benchbot`, the worst of those.

They are also the memory between runs. A status's link tells which run set it, and the start of a
description tells what failed the gate, and whether the run measured only a part of the suite.
"""

import re
from collections.abc import Collection, Mapping
from typing import Literal

from bot.github.payloads import Payload, Text
from bot.github.repository import RepositoryApi, parsed

CONTEXT = "benchbot"
MAX_DESCRIPTION = 140
_NARROWED = " (narrowed run)"
_ONLY_REGRESSIONS = re.compile(
    rf"((regression|unconfirmed)(, )?)+({re.escape(_NARROWED)})?: ", re.I
)

State = Literal["success", "pending", "failure", "error"]


class Status(Payload):
    state: State
    description: Text = ""
    target_url: Text = ""

    @classmethod
    def of_gate(cls, blockers: Collection[str], line: str, url: str, narrowed: bool) -> "Status":
        if not blockers and not narrowed:
            return cls(state="success", description=line, target_url=url)
        cause = (", ".join(sorted(blockers)) or "passed").capitalize()
        state: State = "failure" if blockers else "success"
        return cls.of_run(state, cause, url, narrowed, f": {line}")

    @classmethod
    def of_run(cls, state: State, lead: str, url: str, narrowed: bool, rest: str = "") -> "Status":
        mark = _NARROWED if narrowed else ""
        return cls(state=state, description=f"{lead}{mark}{rest}", target_url=url)

    @property
    def red(self) -> bool:
        return self.state in ("failure", "error")

    @property
    def acceptable(self) -> bool:
        """Red for regressions alone, which a maintainer may accept."""
        return self.state == "failure" and bool(_ONLY_REGRESSIONS.match(self.description))

    @property
    def narrowed(self) -> bool:
        return self.description.partition(":")[0].endswith(_NARROWED)

    @property
    def severity(self) -> tuple[bool, bool, bool]:
        return self.red, self.red and not self.acceptable, self.state == "pending"

    @property
    def run(self) -> int:
        match = re.search(r"/actions/runs/(\d+)", self.target_url)
        return int(match[1]) if match else 0

    def replaces(self, old: "Status | None") -> bool:
        """A narrowed run clears no other's red, and a late one yields to a later full one."""
        if old is None:
            return True
        worse = self.red and self.severity > old.severity
        if not self.narrowed:
            return old.run <= self.run or (old.narrowed and worse)
        if old.narrowed and old.run == self.run:
            return True
        return worse if self.red or old.red else old.run <= self.run


class Statuses:
    """benchbot's statuses on one commit."""

    def __init__(self, github: RepositoryApi, sha: str) -> None:
        self._github = github
        self._sha = sha

    def of_suites(self) -> dict[str, Status]:
        pages = self._github.api.pages(f"{self._github.url}/commits/{self._sha}/status")
        return {
            each["context"].partition("/")[2]: parsed(Status, each)
            for page in pages
            for each in page["statuses"]
            if each["context"].startswith(f"{CONTEXT}/")
        }

    def update(
        self, wanted: Mapping[str, Status], known: Mapping[str, Status]
    ) -> dict[str, Status]:
        """Set those of `wanted` that may replace the `known` ones, and return them."""
        changed = {suite: new for suite, new in wanted.items() if new.replaces(known.get(suite))}
        for suite, status in changed.items():
            self._post(f"{CONTEXT}/{suite}", status)
        return changed

    def sum_up(self, suites: Mapping[str, Status]) -> None:
        name, worst = max(suites.items(), key=lambda each: (each[1].severity, each[1].run))
        alike = sum(status.severity == worst.severity for status in suites.values())
        more = f" and {alike - 1} more" if alike > 1 else ""
        description = f"{name}{more}: {worst.description}"
        if worst.state == "success" and alike > 1:
            description = f"{alike} suites passed"
        self.set_overall(worst.model_copy(update={"description": description}))

    def pass_unmeasured(self, line: str, url: str) -> bool:
        """End `benchbot` without a run. What others found still stands; False if that is red."""
        if known := self.of_suites():
            self.sum_up(known)
        else:
            self.set_overall(Status(state="success", description=line, target_url=url))
        return not any(status.red for status in known.values())

    def set_overall(self, status: Status) -> None:
        self._post(CONTEXT, status)

    def _post(self, context: str, status: Status) -> None:
        # GitHub refuses a description with characters beyond the Basic Multilingual Plane.
        text = " ".join(re.sub("[^\0-\uffff]", "", status.description).split())
        if len(text) > MAX_DESCRIPTION:
            text = text[: MAX_DESCRIPTION - 1] + "…"
        body = {**status.model_dump(exclude_defaults=True), "context": context, "description": text}
        self._github.api.send("POST", f"{self._github.url}/statuses/{self._sha}", body)
