"""A comparison, sorted and grouped for the comment, the page and the terminal.

Only the counting and sorting touch every row; words are made for the rows that are shown.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from statistics import fmean

from bot.compare.result import Column, ComparedRow, ComparedSuite, Comparison
from bot.kernel_results import SuiteKernels
from bot.report.cases import KINDS, QUIET, Case
from bot.report.conditions import Conditions
from bot.report.context import Context
from bot.report.details import Detail, Wanted, reproduce_command
from bot.report.failures import Incident
from bot.report.headline import Tally, owed_kernels
from bot.report.kernel_tables import KernelTables
from bot.report.lines import Describer, Line
from bot.report.next_step import NextStep, next_step
from bot.report.ratios import relative, size_of_change
from bot.report.why import Words, why
from bot.results import Target

# pytest's file, else all up to the first separator.
_LEADING_PART = re.compile(r"[^:]+\.py(?=::)|.?[^/\s<(\[:,]*", re.DOTALL)


@dataclass(slots=True)
class Group:
    name: str
    runner: str
    suite: str
    cases: list[Case]
    #: One gain for each case that has one, averaged over its metrics.
    gains: list[float]

    @property
    def gain(self) -> float | None:
        return fmean(self.gains) if self.gains else None

    @property
    def rows(self) -> list[ComparedRow]:
        return [row for case in self.cases for row in (case.row, *case.others)]


def group_of(row: ComparedRow) -> tuple[str, str, str]:
    """The group's name, runner and suite."""
    leading = _LEADING_PART.match(row.key.name)
    assert leading
    return row.group or leading[0], row.key.runner, row.key.suite


class Digest:
    def __init__(self, comparison: Comparison, context: Context) -> None:
        self.comparison = comparison
        self.context = context
        self.columns = comparison.columns
        self.compares = len(self.columns) > 1
        self.tally = Tally.of(comparison)
        self.conditions = Conditions.of(comparison)
        self.describe = Describer(comparison)
        self.threshold = f"{comparison.threshold * 100:g}%"
        #: Broken ones first.
        self.budgets = sorted(comparison.budgets, key=lambda check: check.passed)

    @property
    def title(self) -> str:
        runners = [
            each.name for each in self.comparison.runners if each.name not in ("", "default")
        ]
        only = runners if len(self.comparison.runners) == 1 else []
        return " ".join([self.context.title, *only, "run"]).strip()

    @property
    def commits(self) -> list[tuple[str, str]]:
        """Head's short commit and then the reference's, each after the words that lead to it."""
        head, base = self.columns[self.comparison.candidate], self.columns[0]
        if not head.commit:
            return []
        found = [(_lead("", head), head.commit[:7])]
        if self.compares and base.commit:
            found.append((_lead(f"against {self.context.reference_note}", base), base.commit[:7]))
        return found

    @cached_property
    def geomean(self) -> str:
        """Each suite counts once, so that the one with the most rows does not decide."""
        suites = defaultdict[tuple[str, str], list[float]](list)
        for group in self.groups:
            suites[group.runner, group.suite] += group.gains
        means = [fmean(gains) for gains in suites.values() if gains]
        return relative(fmean(means) if means else None)

    @cached_property
    def notable(self) -> list[Case | Incident]:
        """What needs action first, and of each kind the largest change first."""
        found: list[Case | Incident] = []
        for kind in KINDS:
            if kind in ("failed", "base_failed"):
                found += (
                    each for each in self.tally.incidents if each.on_head == (kind == "failed")
                )
            elif kind not in QUIET:
                cases = self.tally.cases.get(kind, ())
                found += sorted(cases, key=lambda case: size_of_change(case.row), reverse=True)
        return found

    @cached_property
    def quiet(self) -> list[Case]:
        """Those with a label that changed come first."""
        cases = chain.from_iterable(self.tally.cases.get(kind, ()) for kind in QUIET)
        head = self.comparison.candidate
        return sorted(cases, key=lambda c: not (c.row.labels and c.row.changed_labels(head)))

    def by_row(self, most_quiet: int | None = None) -> Iterator[ComparedRow | Incident]:
        """The same order with every metric, for the views that have room for them."""
        for item in chain(self.notable, self.quiet[:most_quiet]):
            yield from (item,) if isinstance(item, Incident) else (item.row, *item.others)

    @cached_property
    def groups(self) -> list[Group]:
        """The worst first. Failed rows are left to their failures."""
        members = defaultdict(list)
        for case in self.tally.in_order:
            members[group_of(case.row)].append(case)
        groups = [Group(*key, cases, _gains(cases)) for key, cases in members.items()]
        return sorted(groups, key=lambda group: (not group.gains, group.gain or 0))

    @cached_property
    def details(self) -> list[Detail]:
        """The benchmarks with notable rows come first, and their commands select those rows."""
        wanted: dict[tuple[str, Target], list[Wanted]] = defaultdict(list)
        for item in self.notable if self.comparison.details else ():
            one = _wanted(item)
            wanted[one.runner, one.target].append(one)
        ranks = {place: rank for rank, place in enumerate(wanted)}
        ranked = []
        for each in self.comparison.details:
            if each.head.command or each.head.output:
                place = each.runner, each.head.target
                command = self._command(
                    wanted.get(place) or [Wanted(each.runner, *each.head.target)]
                )
                runner = each.runner if len(self.comparison.runners) > 1 else ""
                ranked.append((ranks.get(place, len(ranks)), Detail.of(each, runner, command)))
        return [detail for _, detail in sorted(ranked, key=lambda pair: pair[0])]

    @cached_property
    def kernels(self) -> KernelTables:
        return KernelTables(self.comparison, self.context.source_url)

    @cached_property
    def why(self) -> Words:
        cases = (each for each in self.notable if isinstance(each, Case))
        regressed = [case.row for case in cases if case.kind == "regressed"]
        return why(self.comparison, regressed, self.kernels)

    @property
    def reproduce(self) -> str:
        """The command that measures the headline's worst kind of result again, if any."""
        whole: list[ComparedSuite] | list[SuiteKernels]
        if self.tally.concerns == ["suite"]:
            whole = self.tally.slower_suites
        elif self.tally.concerns[:1] == ["kernel"]:
            whole = [each for each in owed_kernels(self.comparison) if each.diff.counts["worse"]]
        elif self.notable and KINDS[kind := _kind(self.notable[0])].level != "green":
            return self._command([_wanted(each) for each in self.notable if _kind(each) == kind])
        else:
            return ""
        return self._command([Wanted(each.runner, each.suite) for each in whole])

    @cached_property
    def next_step(self) -> NextStep | None:
        return next_step(self.tally, self.reproduce, can_accept=self.context.can_accept)

    @cached_property
    def tails(self) -> list[Incident]:
        """The failures with output. A build that many benchmarks share is shown once."""
        outputs: dict[str, Incident] = {}
        for incident in self.tally.incidents:
            if output := incident.failure.output.strip():
                outputs.setdefault(output, incident)
        return list(outputs.values())

    def line(self, item: Case | ComparedRow | Incident) -> Line:
        if isinstance(item, Case):
            return self.describe.case(item)
        if isinstance(item, Incident):
            return self.describe.incident(item)
        return self.describe.row(item)

    def _command(self, wanted: Sequence[Wanted]) -> str:
        if not self.context.reproduce:
            return ""
        return reproduce_command(self.comparison, wanted, self.context.run_options)


def _gains(cases: Sequence[Case]) -> list[float]:
    losses = (_mean_loss([row, *others]) if others else row.loss for _, row, others in cases)
    return [-loss for loss in losses if loss is not None]


def _mean_loss(rows: Sequence[ComparedRow]) -> float | None:
    losses = [loss for row in rows if (loss := row.loss) is not None]
    return fmean(losses) if losses else None


def _kind(item: Case | Incident) -> str:
    return item.kind if isinstance(item, Case) else "failed" if item.on_head else "base_failed"


def _wanted(item: Case | Incident) -> Wanted:
    if isinstance(item, Case):
        key = item.row.key
        if not key.metric:  # a benchmark that head's config no longer has
            return Wanted(key.runner, key.suite)
        return Wanted(key.runner, *item.row.target, key.name)
    runner, suite, benchmark, name, _ = item.scope
    if item.is_variant:
        return Wanted(runner, suite, benchmark, variant=name)
    variant = item.rows[0].variant if item.is_case and item.rows else ""
    return Wanted(runner, suite, benchmark, variant, name)


def _lead(words: str, column: Column) -> str:
    return f"{words} uncommitted changes on".strip() if column.dirty else words.strip()
