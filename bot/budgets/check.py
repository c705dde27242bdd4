"""Holding runs to the budgets: which budget governs which row, and which govern none."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from bot.budgets.limits import hold, unit_conflict
from bot.budgets.refit import DEFAULT_HEADROOM, budget_line, refit
from bot.config import Budget, Config, Selector
from bot.config.rows import glob_matches
from bot.results import Machine, Place, RowKey, Run, Series, Target
from bot.row_names import successors


@dataclass(frozen=True, slots=True)
class BudgetCheck:
    #: For a budget that matched no row: its own globs, and empty text where it has none.
    key: RowKey
    passed: bool
    #: Why it did not pass. Plain, foreign text, like the two below.
    reason: str | None
    #: The value, the limit that it was held against, and the room that is left.
    summary: str = ""
    #: For a broken budget, the config lines that would accept the value.
    suggestion: str | None = None


class CheckedBudgets(NamedTuple):
    checks: list[BudgetCheck]
    #: The rows that a budget governs.
    covered: set[RowKey]


class Match(NamedTuple):
    """A row's value, and a budget that selects it."""

    #: The budget's place in the config.
    number: int
    key: RowKey
    value: float
    unit: str
    #: No more specific budget selects the row.
    governs: bool


def check_budgets(
    budgets: Sequence[Budget], runs: Sequence[Run], *, complete: bool, config: Config | None = None
) -> CheckedBudgets:
    """`runs` is head of each job.

    Without `complete`, rows were filtered out or lost, so a budget that matches none proves
    nothing. `config` tells a budget for a suite that did not run from one with a mistyped name.
    """
    matches = list(match_budgets(budgets, runs))
    governed = governed_rows(matches)
    lines = {number: _line_for(budgets[number], rows) for number, rows in governed.items()}
    checks = [_check(budgets[m.number], m, lines[m.number]) for m in matches if m.governs]
    checks += _empty_cells(budgets, runs)
    if complete:
        matched = defaultdict(set)
        for match in matches:
            matched[match.number].add(match.key.runner)
        for number, budget in enumerate(budgets):
            checks += _unmatched(budget, matched[number], runs, config or Config())
    return CheckedBudgets(checks, {match.key for match in matches})


def _empty_cells(budgets: Sequence[Budget], runs: Sequence[Run]) -> Iterator[BudgetCheck]:
    """A budget expects a value, even where its glob has found others."""
    reason = "its cell is empty or nan; if it always is, `ignore` it in `rows:`"
    for run in runs:
        for each in run.benchmarks:
            for name, metric in each.blanks:
                key = RowKey(*each.target.on(run.runner), name, metric)
                if any(budget.selects(key, run.machine) for budget in budgets):
                    yield BudgetCheck(key, False, reason, reason)


def match_budgets(budgets: Sequence[Budget], runs: Sequence[Run]) -> Iterator[Match]:
    for run in runs:
        ranks = {
            number: _specificity(budget, run.machine)
            for number, budget in enumerate(budgets)
            if budget.selects_machine(run.machine)
        }
        values = run.values() if ranks else {}
        former = _former_names([budgets[number] for number in ranks], values)
        for key, (row, value) in values.items():
            aliases = *row.aliases, *former.get((key.place, key.name), ())
            numbers = [each for each in ranks if budgets[each].selects(key, run.machine, aliases)]
            for number in numbers:
                beaten = any(_narrower(ranks[other], ranks[number]) for other in numbers)
                yield Match(number, key, value, row.unit, governs=not beaten)


def _former_names(
    budgets: Sequence[Budget], values: Mapping[RowKey, tuple[Series, float]]
) -> dict[tuple[Place, str], tuple[str]]:
    """The name by which a budget knows a row, where the tool has since been run in another way."""
    names: dict[Place, dict[str, tuple[str, ...]]] = defaultdict(dict)
    for key, (row, _) in values.items():
        names[key.place][key.name] = row.settings
    known = set().union(*names.values())
    found = {}
    for place, here in names.items():
        written = {each.row for each in budgets if each.row and each.selects_place(place)}
        for old, new in successors(dict.fromkeys(written, ()), here).items():
            if old not in known and not any(mark in old for mark in "*?"):
                found[place, new] = (old,)
    return found


def governed_rows(matches: Sequence[Match]) -> dict[int, list[Match]]:
    """By the budget's place in the config."""
    rows = defaultdict(list)
    for match in matches:
        if match.governs:
            rows[match.number].append(match)
    return dict(rows)


def refit_to(budget: Budget, rows: Sequence[Match], headroom: float) -> Budget | None:
    if any(unit_conflict(budget, row.unit) for row in rows):
        return None
    return refit(budget, [row.value for row in rows], rows[0].unit, headroom)


def _specificity(budget: Budget, machine: Machine) -> tuple[tuple[int, float], ...]:
    """For each selector: how close a name it fits, and how much of that it spells out."""
    globs = budget.runner, budget.suite, budget.benchmark, budget.row, budget.metric
    names = [name.lower() for name in (machine.arch or "", *reversed(machine.gpu_names))]
    gpu = (budget.gpu or "*").lower()
    # From the widest to the closest: sm_90, H100, H100 PCIe.
    closeness = next((rank for rank, name in enumerate(names) if glob_matches(gpu, name)), 0)
    others = ((0, _spelt_out(glob)) for glob in (*globs, budget.partition))
    return (closeness, _spelt_out(budget.gpu)), *others


def _spelt_out(glob: str | None) -> float:
    if glob is None:
        return 0
    return len(re.sub(r"[*?]", "", glob)) if "*" in glob or "?" in glob else math.inf


def _narrower(one: Sequence[tuple[int, float]], other: Sequence[tuple[int, float]]) -> bool:
    """Of two budgets that are each narrower in something, neither wins, and both must hold."""
    return one != other and all(a >= b for a, b in zip(one, other, strict=True))


def _line_for(budget: Budget, rows: Sequence[Match]) -> str | None:
    """One line for all of a budget's rows, so that pasting it mends them all."""
    fitted = refit_to(budget, rows, DEFAULT_HEADROOM)
    return budget_line(fitted) if fitted else None


def _check(budget: Budget, match: Match, line: str | None) -> BudgetCheck:
    passed, text = hold(budget, match.value, match.unit)
    summary = f"{text} (for {budget.gpu})" if budget.gpu else text
    if passed:
        return BudgetCheck(match.key, True, None, summary)
    if line is None:
        names = {field: name for field, name in match.key._asdict().items() if name}
        names["row"] = names.pop("name", "")
        line = _line_for(budget.model_copy(update=names), [match])
    return BudgetCheck(match.key, False, summary, summary, line)


def _unmatched(
    budget: Budget, matched: set[str], runs: Sequence[Run], config: Config
) -> Iterator[BudgetCheck]:
    """A failure for each suite that should have had a row for the budget.

    `matched` is the runners that had one. A budget that says where its row is needs one on each.
    """
    if matched and not (budget.suite or budget.benchmark):
        return
    runners = {*config.runners, *(run.runner for run in runs)}
    mistyped = not any(_covers(budget.runner, name) for name in runners)
    ran: dict[str, set[Target]] = defaultdict(set)
    for run in runs:
        if budget.selects_machine(run.machine) and (mistyped or _covers(budget.runner, run.runner)):
            ran[run.runner] |= {each.target.whole for each in run.benchmarks}
    globs = budget.model_dump(include=Selector.model_fields.keys() - {"within"}, exclude_none=True)
    reason = f"the budget ({', '.join(f'{k}: {v}' for k, v in globs.items())}) matches no row"
    for runner in sorted(ran.keys() - matched):
        for suite in sorted(_owing(budget, runner, ran[runner], config)):
            key = RowKey(runner, suite, *(globs.get(k, "") for k in ("benchmark", "row", "metric")))
            yield BudgetCheck(key, False, reason, reason)


def _owing(budget: Budget, runner: str, ran: set[Target], config: Config) -> set[str]:
    """The suites to blame for a budget without a row; none if it may be in what did not run."""
    meant = {
        Target(name, benchmark)
        for name, suite in config.suites.items()
        for benchmark in suite.benchmarks
        if budget.selects_place(Place("", name, benchmark))
    }
    suites = {each.suite for each in ran}
    if not meant or "" in suites:
        named = {suite for suite in suites if _covers(budget.suite, suite)}
        return named or (suites if config.suites else set())
    here = {each for each in meant if not runner or runner in config.runners_of(each.suite)}
    untouched = any(
        config.suites[each.suite].benchmarks[each.benchmark].paths for each in here - ran
    )
    owing = {each.suite for each in here}
    return owing if owing <= suites and not untouched else set()


def _covers(glob: str | None, name: str) -> bool:
    """A bare result file has no runner or suite, and may be any."""
    return glob is None or not name or glob_matches(glob, name)
