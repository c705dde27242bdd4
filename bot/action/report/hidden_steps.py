"""Steps that comparing the pushed commit with the history does not show.

An earlier gain can outweigh a step, and a row that is new or renamed has no history.
"""

from collections.abc import Sequence

from bot.blame.steps import Step
from bot.compare import gate
from bot.compare.result import ComparedRow, Comparison
from bot.compare.with_history import UNCOMPARED
from bot.report.ratios import size_of_change
from bot.stats.exact import judge_exact


def show_hidden_steps(comparison: Comparison, losses: Sequence[Step]) -> list[ComparedRow]:
    """Put each row's worst step in its place, if only the step fails the gate. Returns those."""
    own = {row.key: row for row in comparison.rows}
    hidden = {
        step.key: step
        for step in sorted((row for each in losses for row in each.rows), key=size_of_change)
        if _fails(step, comparison)
        if not (row := own.get(step.key))
        or not (_fails(row, comparison) or _is_undone(step, row.values[comparison.candidate]))
    }
    kept = (r for r in comparison.rows if r.key not in hidden or r.verdict in UNCOMPARED)
    comparison.rows = [*hidden.values(), *kept]
    return list(hidden.values())


def _fails(row: ComparedRow, whole: Comparison) -> bool:
    alone = Comparison(whole.columns, whole.threshold, [row], gates=whole.gates)
    return "regression" in gate.all_blockers(alone)


def _is_undone(step: ComparedRow, now: float | None) -> bool:
    """The two values were not measured in turns, so half of the threshold is left for noise."""
    before = step.values[0]
    if before is None or now is None or step.better is None:
        return False
    return judge_exact(before, now, step.better, step.threshold / 2).verdict != "regressed"
