"""The budgets of a branch that is behind: its base branch has changed them since it forked."""

from collections import defaultdict
from collections.abc import Sequence

from bot.budgets.check import CheckedBudgets, check_budgets, match_budgets
from bot.config import Budget, Config
from bot.results import RowKey, Run


def check_current_budgets(
    config: Config,
    current: Sequence[Budget],
    bases: Sequence[Run],
    heads: Sequence[Run],
    *,
    complete: bool,
) -> CheckedBudgets:
    """Hold each row to its `current` budget, unless both sides break that.

    Such a limit rests on a gain that the branch lacks. The row then keeps the budget in `config`
    if base meets that, but may not grow: it is compared with base. So is one whose budget is gone.
    """
    own = config.budgets
    old, new = _governing(own, heads), _governing(current, heads)
    changed = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
    own_base, own_head, of_base, of_head = (
        check_budgets(budgets, runs, complete=False)
        for budgets in (own, current)
        for runs in (bases, heads)
    )
    on_base, broken = _governing(current, bases), _broken(of_base)
    out_of_reach = {budget for key in broken for budget in on_base.get(key, ())}
    # A new row has no base to excuse it, so the other rows of its budget decide.
    broken |= {key for key in new.keys() - on_base.keys() if new[key] & out_of_reach}
    fair = of_head.covered - (changed & broken & _broken(of_head))
    kept = own_head.covered - fair - _broken(own_base)
    checks = [each for each in of_head.checks if each.key in fair]
    checks += (each for each in own_head.checks if each.key in kept)

    # A newer budget may be for a row that the branch has never had.
    had = {match.number for match in match_budgets(current, bases)}
    expected = [each for number, each in enumerate(current) if each in own or number in had]
    found = check_budgets(expected, heads, complete=complete, config=config)
    checks += (each for each in found.checks if each.key not in found.covered)
    return CheckedBudgets(checks, fair)


def _governing(budgets: Sequence[Budget], runs: Sequence[Run]) -> dict[RowKey, set[str]]:
    found = defaultdict(set)
    for match in match_budgets(budgets, runs):
        if match.governs:
            found[match.key].add(budgets[match.number].model_dump_json())
    return found


def _broken(checked: CheckedBudgets) -> set[RowKey]:
    return {each.key for each in checked.checks if not each.passed}
