"""The budgets of a branch that is behind: its base branch has changed them since it forked."""

from collections import defaultdict
from collections.abc import Sequence

from bot.budgets.check import CheckedBudgets, check_budgets, match_budgets
from bot.config import Budget
from bot.results import RowKey, Run


def with_current_budgets(
    checked: CheckedBudgets,
    own: Sequence[Budget],
    current: Sequence[Budget],
    bases: Sequence[Run],
    heads: Sequence[Run],
) -> CheckedBudgets:
    """Hold each row to its `current` budget, unless both sides break that.

    Such a limit rests on a gain that the branch lacks. The row then keeps its `own` budget, but
    that no longer lets it grow: it is compared with base. So is a row whose budget is gone.
    """
    old, new = _governing(own, heads), _governing(current, heads)
    changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    of_base, of_head = (check_budgets(current, runs, complete=False) for runs in (bases, heads))
    fair = changed & of_head.covered & (_held(of_base) | _held(of_head))
    checks = [each for each in checked.checks if each.key not in fair]
    checks += (each for each in of_head.checks if each.key in fair)
    return CheckedBudgets(checks, (checked.covered - changed) | fair)


def _governing(budgets: Sequence[Budget], runs: Sequence[Run]) -> dict[RowKey, set[str]]:
    found = defaultdict(set)
    for match in match_budgets(budgets, runs):
        if match.governs:
            found[match.key].add(budgets[match.number].model_dump_json())
    return found


def _held(checked: CheckedBudgets) -> set[RowKey]:
    return checked.covered - {each.key for each in checked.checks if not each.passed}
