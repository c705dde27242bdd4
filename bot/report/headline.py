"""The headline: counts of each kind of result, its colour, and a note on the gate."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from bot.compare.gate import all_blockers, passes, why_it_passes
from bot.compare.result import ComparedSuite, Comparison
from bot.kernel_results import SuiteKernels
from bot.kernels.changes import merge_diffs
from bot.report.cases import KINDS, Case, Level, cases_of
from bot.report.failures import Incident, incidents_of
from bot.report.ratios import percent
from bot.text import counted

LIGHTS: dict[Level, str] = {"red": "🔴", "yellow": "🟡", "green": "🟢"}
STATUS_LIMIT = 140
#: The headline names this many of the suites that changed, and counts the others.
NAMED_SUITES = 3

_TOLD = ("regressed", "suspect", "budgeted", "improved", "unchanged")
#: For each kind that `fail-on` may leave out, its word in `fail-on`.
_FAIL_ON_WORDS = {
    "regressed": "regression",
    "failed": "failure",
    "broken": "budget",
    "kernel": "kernel",
    "kernel ungated": "kernel",
    "suite": "geomean",
}
#: These obviously fail the gate, so the headline doesn't explain them.
_PLAINLY_FAILING = {"regression", "failure", "budget"}
_DECIDED = ("regressed", "improved", "unchanged")
_SUITE_WORDS = {"inconclusive": "undecided"}


@dataclass(frozen=True)
class Tally:
    comparison: Comparison
    #: All cases in measured order, and the same cases by kind. Failed rows are in `incidents`.
    in_order: list[Case]
    cases: dict[str, list[Case]]
    incidents: list[Incident]
    #: How many cases, failures and budgets of each kind, in the order of KINDS. No zeros.
    counts: dict[str, int]

    @classmethod
    def of(cls, comparison: Comparison) -> "Tally":
        cases = defaultdict(list)
        in_order = cases_of(row for row in comparison.rows if row.verdict != "failed")
        for case in in_order:
            cases[case.kind].append(case)
        incidents = incidents_of(comparison, [r for r in comparison.rows if r.verdict == "failed"])
        failed = sum(incident.on_head for incident in incidents)
        held = sum(check.passed for check in comparison.budgets)
        found = {kind: len(each) for kind, each in cases.items()}
        found.update(failed=failed, base_failed=len(incidents) - failed)
        found.update(held=held, broken=len(comparison.budgets) - held)
        found |= _kernel_counts(comparison)
        counts = {kind: found[kind] for kind in KINDS if found.get(kind)}
        return cls(comparison, in_order, dict(cases), incidents, counts)

    @cached_property
    def concerns(self) -> list[str]:
        """Why the headline is not green: the kinds of the worst level, or `suite` or `doubted`."""
        if red := self._of_level("red") + (["suite"] if self.slower_suites else []):
            return red
        yellow = self._of_level("yellow")
        if self.counts.get("inconclusive", 0) > sum(self.counts.get(kind, 0) for kind in _TOLD):
            yellow.append("inconclusive")
        elif "undirected" in self.counts and not self.counts.keys() & {*_TOLD, "held"}:
            yellow.append("undirected")
        return yellow or (["doubted"] if self.comparison.doubted else [])

    def _of_level(self, level: Level) -> list[str]:
        return [kind for kind in self.counts if KINDS[kind].level == level]

    @property
    def level(self) -> Level:
        if self._of_level("red") or self.slower_suites:
            return "red"
        return "yellow" if self.concerns or not self.counts else "green"

    @property
    def light(self) -> str:
        return LIGHTS[self.level]

    @property
    def lead(self) -> str:
        """The bold start of the headline."""
        if not self.counts:
            return "No results" if len(self.comparison.columns) > 1 else "No budget applies"
        if self.concerns == ["doubted"]:
            return "No regressions, but see the warning"
        if self.concerns:
            lead = self.phrases(self.concerns)
            return lead[0].upper() + lead[1:]
        # A case with one new metric counts as new, though its other rows were compared.
        if any(row.verdict in _DECIDED for row in self.comparison.rows):
            return "No regressions"
        if "held" in self.counts:
            return "Within budget"
        return "No regressions" if "kernel held" in self.counts else "Nothing to compare"

    @property
    def rest(self) -> str:
        return self.phrases(kind for kind in self.counts if kind not in self.concerns)

    @cached_property
    def slower_suites(self) -> list[ComparedSuite]:
        """The suites that regressed as a whole, though none of their rows did."""
        rows = (case.row for case in self.cases.get("regressed", ()))
        told = {(row.key.runner, row.key.suite) for row in rows}
        return [
            each
            for each in self._whole_suites
            if each.verdict == "regressed" and (each.runner, each.suite) not in told
        ]

    @property
    def suites(self) -> str:
        """For the headline: the suites that got faster, where no row changed."""
        if self.concerns or "improved" in self.counts:
            return ""
        return self._suite_phrases([s for s in self._whole_suites if s.verdict == "improved"])

    @property
    def all_suites(self) -> str:
        return self._suite_phrases(self._whole_suites)

    @cached_property
    def _whole_suites(self) -> list[ComparedSuite]:
        """The worst first. Skips suites with one case or no interval: their rows say it all."""
        suites = (each for each in self.comparison.suites if each.interval and each.cases > 1)
        return sorted(suites, key=lambda each: each.change or 0, reverse=True)

    @cached_property
    def gate(self) -> str:
        """Says whether the gate passes, if the colour doesn't make that obvious."""
        comparison = self.comparison
        if failing := all_blockers(comparison):
            words = " and ".join(f"`{word}`" for word in sorted(failing))
            return (
                "" if failing & _PLAINLY_FAILING else f"The gate fails, as `fail-on` lists {words}."
            )
        if self.level == "green" or self.concerns == ["doubted"]:
            return ""
        if comparison.gates and not any(comparison.gates.values()):
            return "The gate is advisory, so this does not fail the check."
        if self.level == "red" and (reason := why_it_passes(comparison)):
            return f"The gate passes: {reason}."
        if self.level == "yellow" and self.concerns != ["kernel ungated"]:
            return "The gate passes, but not every row could be judged."
        word_for = _FAIL_ON_WORDS | ({"regressed": "unconfirmed"} if self.unconfirmed else {})
        unlisted = " or ".join(f"`{word_for[each]}`" for each in self.concerns)
        return f"The gate passes: this is advisory, as `fail-on` does not list {unlisted}."

    @cached_property
    def unconfirmed(self) -> bool:
        regressed = self.cases.get("regressed", ())
        rows = (row for case in regressed for row in (case.row, *case.others))
        return bool(regressed) and not any(r.confirmed and r.verdict == "regressed" for r in rows)

    def phrases(self, kinds: Iterable[str]) -> str:
        return ", ".join(
            self._suite_phrases(self.slower_suites)
            if kind == "suite"
            else self.phrase(kind, self.counts[kind])
            for kind in kinds
        )

    def phrase(self, kind: str, count: int) -> str:
        words = KINDS[kind].words
        if kind in ("broken", "held"):
            return f"{counted(count, 'budget')} {words}"
        if kind == "kernel gap":
            return f"{counted(count, 'suite')} {words}"
        if kind.startswith("kernel"):
            return f"{counted(count, 'kernel')} {words}"
        if kind == "suspect":
            return counted(count, words)
        if kind == "regressed" and self.unconfirmed:
            words += " (unconfirmed)"
        if kind == "base_failed" and len(self.comparison.columns) > 2:
            words = "failed in other columns only"
        return f"{count:,} {words}"

    def _suite_phrases(self, suites: list[ComparedSuite]) -> str:
        named = suites
        if len(suites) > 1:
            named = [s for s in suites if s.verdict in ("regressed", "improved")][:NAMED_SUITES]
        others = Counter(each.verdict for each in suites if each not in named)
        phrases = [f"{self._suite_name(each)} {_suite_change(each)}" for each in named]
        phrases += (f"{counted(n, 'suite')} {_SUITE_WORDS.get(v, v)}" for v, n in others.items())
        return ", ".join(phrases)

    def _suite_name(self, suite: ComparedSuite) -> str:
        everyone = self.comparison.suites
        if len(everyone) == 1:
            return "whole suite"
        where = f" on {suite.runner}" if len({each.runner for each in everyone}) > 1 else ""
        return f"suite {suite.suite}{where}"


def owed_kernels(comparison: Comparison) -> list[SuiteKernels]:
    """The kernel results that can fail the gate: their suite's `fail-on` lists `kernel`."""
    return [each for each in comparison.kernels if "kernel" in comparison.gates.get(each.suite, ())]


def _kernel_counts(comparison: Comparison) -> dict[str, int]:
    """An ungated worse kernel is yellow in a suite without benchmarks, and otherwise green."""
    owed = owed_kernels(comparison)
    checks = [each for each in comparison.kernels if each.suite in comparison.kernel_checks]
    gated, asked, every = (
        merge_diffs(each.diff for each in some)
        for some in (owed, owed + checks, comparison.kernels)
    )
    counts = asked.counts
    found = {
        "kernel": gated.counts["worse"],
        "kernel ungated": counts["worse"] - gated.counts["worse"],
        "kernel advice": every.counts["worse"] - counts["worse"],
        "kernel gap": len({each.suite for each in owed if each.partial}),
    }
    if comparison.kernel_checks:
        found["kernel held"] = asked.same + counts["changed"] + counts["better"]
        found |= {"kernel new": counts["new"], "kernel gone": counts["gone"]}
    return found


def _suite_change(suite: ComparedSuite) -> str:
    change, (low, high) = suite.change or 0, suite.interval or (0, 0)
    if suite.verdict == "regressed":
        return f"{percent(change)}% slower (95% interval {percent(low)} to {percent(high)})"
    if suite.verdict == "improved":
        return f"{percent(-change)}% faster (95% interval {percent(-high)} to {percent(-low)})"
    low, high = round(low, 3), round(high, 3)
    words = _SUITE_WORDS.get(suite.verdict, suite.verdict)
    return f"{words} (95% interval {percent(low, '+')} to {percent(high, '+')}%)"


def status_line(comparison: Comparison, suite: str | None) -> str:
    """A commit status's description, for one suite or for all."""
    tally = Tally.of(comparison if suite is None else _only(comparison, suite))
    advisory = "Advisory: " if tally.level == "red" and passes(tally.comparison) else ""
    line = advisory + ", ".join(filter(None, (tally.lead, tally.rest)))
    if len(line) > STATUS_LIMIT:
        line = line[: line.rindex(", ", 0, STATUS_LIMIT - 1)] + ", …"
    return line


def _only(comparison: Comparison, suite: str) -> Comparison:
    return replace(
        comparison,
        rows=[row for row in comparison.rows if row.key.suite == suite],
        suites=[each for each in comparison.suites if each.suite == suite],
        failures=[each for each in comparison.failures if each.suite == suite],
        budgets=[check for check in comparison.budgets if check.key.suite == suite],
        kernels=[each for each in comparison.kernels if each.suite == suite],
        kernel_checks=comparison.kernel_checks & {suite},
        gates={name: gate for name, gate in comparison.gates.items() if name == suite},
    )
