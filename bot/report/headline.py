"""Whether to worry: what there is of each kind, and what the gate makes of it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, NamedTuple

from bot.compare.result import ComparedRow, Comparison
from bot.report.failures import Incident, incidents_of
from bot.report.text import counted

Level = Literal["red", "yellow", "green"]
LIGHTS: dict[Level, str] = {"red": "🔴", "yellow": "🟡", "green": "🟢"}
STATUS_LIMIT = 140


class Kind(NamedTuple):
    icon: str
    words: str
    level: Level


#: What a reader tells apart, in the order of the need to act.
KINDS = {
    "regressed": Kind("🔴", "regressed", "red"),
    "failed": Kind("❌", "failed", "red"),
    "broken": Kind("🚫", "broken", "red"),
    "missing": Kind("❓", "missing", "yellow"),
    "inconclusive": Kind("🟡", "inconclusive", "yellow"),
    "incomparable": Kind("⚠️", "incomparable", "yellow"),
    "mended": Kind("🩹", "failed on base only", "yellow"),
    "budgeted": Kind("📏", "worse but left to a budget", "green"),
    "improved": Kind("🟢", "improved", "green"),
    "new": Kind("🆕", "new", "green"),
    "held": Kind("✅", "held", "green"),
    "unchanged": Kind("", "unchanged", "green"),
    "undirected": Kind("", "without a direction", "green"),
    "measured": Kind("", "measured", "green"),
}


def kind_of(row: ComparedRow) -> str:
    """The verdict, but for the rows whose verdict alone would mislead."""
    verdict = row.verdict
    if verdict == "failed":
        return verdict
    if len(row.values) == 1:
        return "measured"
    if verdict == "incomparable" and row.better is None:
        return "undirected"
    return "budgeted" if verdict == "regressed" and row.budgeted else verdict


@dataclass(frozen=True)
class Tally:
    comparison: Comparison
    #: The rows of each kind. The failed ones are in `incidents` instead.
    rows: dict[str, list[ComparedRow]]
    incidents: list[Incident]
    #: Only the kinds that there are, in their order.
    counts: dict[str, int]

    @classmethod
    def of(cls, comparison: Comparison) -> "Tally":
        rows = defaultdict(list)
        for row in comparison.rows:
            rows[kind_of(row)].append(row)
        incidents = incidents_of(comparison, rows.pop("failed", []))
        failed = sum(incident.on_head for incident in incidents)
        held = sum(check.passed for check in comparison.budgets)
        found = {kind: len(each) for kind, each in rows.items()}
        found.update(failed=failed, mended=len(incidents) - failed)
        found.update(held=held, broken=len(comparison.budgets) - held)
        return cls(comparison, dict(rows), incidents, {k: found[k] for k in KINDS if found.get(k)})

    @property
    def level(self) -> Level:
        return "yellow" if self._only_doubted else self._worst

    @property
    def _only_doubted(self) -> bool:
        return self.comparison.doubted and self._worst == "green"

    @property
    def _worst(self) -> Level:
        levels = {KINDS[kind].level for kind in self.counts} or {"yellow"}
        return next(level for level in LIGHTS if level in levels)

    @property
    def light(self) -> str:
        return LIGHTS[self.level]

    @property
    def lead(self) -> str:
        """The few words that a reader must see."""
        if not self.counts:
            return "No results" if len(self.comparison.columns) > 1 else "No budget applies"
        if self._only_doubted:
            return "No regressions, but see the warning"
        if self.level != "green":
            return self._phrases(kind for kind in self.counts if KINDS[kind].level == self.level)
        if self.counts.keys() & {"improved", "unchanged", "budgeted"}:
            return "No regressions"
        return "Within budget" if "held" in self.counts else "Nothing to compare"

    @property
    def rest(self) -> str:
        level = self._worst
        return self._phrases(k for k in self.counts if level == "green" or KINDS[k].level != level)

    @cached_property
    def gate(self) -> str:
        """What the gate does, where the colour leaves that open."""
        comparison = self.comparison
        if self._worst == "green" or not comparison.passed:
            return ""
        if comparison.gates and not any(comparison.gates.values()):
            return "The gate is advisory, so this does not fail the check."
        if self.level == "yellow":
            return "The gate passes, but not every row could be judged."
        unlisted = "`unconfirmed`" if self._unconfirmed else "it"
        return f"The gate passes: this is advisory, as `fail-on` does not list {unlisted}."

    @property
    def _unconfirmed(self) -> bool:
        regressed = self.rows.get("regressed", ())
        return bool(regressed) and not any(row.confirmed for row in regressed)

    def _phrases(self, kinds: Iterable[str]) -> str:
        return ", ".join(map(self._phrase, kinds))

    def _phrase(self, kind: str) -> str:
        count, words = self.counts[kind], KINDS[kind].words
        if kind in ("broken", "held"):
            return f"{counted(count, 'budget')} {words}"
        if kind == "regressed" and self._unconfirmed:
            words += " (unconfirmed)"
        if kind == "mended" and len(self.comparison.columns) > 2:
            words = "failed in other columns only"
        return f"{count:,} {words}"


def status_line(comparison: Comparison, suite: str | None) -> str:
    """A commit status's description, for one suite or for all."""
    tally = Tally.of(comparison if suite is None else _only(comparison, suite))
    advisory = "Advisory: " if tally.level == "red" and tally.comparison.passed else ""
    line = advisory + ", ".join(filter(None, (tally.lead, tally.rest)))
    if len(line) > STATUS_LIMIT:
        line = line[: line.rindex(", ", 0, STATUS_LIMIT - 1)] + ", …"
    return line


def _only(comparison: Comparison, suite: str) -> Comparison:
    return replace(
        comparison,
        rows=[row for row in comparison.rows if row.key.suite == suite],
        failures=[each for each in comparison.failures if each.suite == suite],
        budgets=[check for check in comparison.budgets if check.key.suite == suite],
        gates={name: gate for name, gate in comparison.gates.items() if name == suite},
    )
