"""Turning a selection into a plan and announcing it, for both events and commands."""

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.owed import Debt, record, subject_of
from bot.action.plan import Plan
from bot.action.settle import CommentError
from bot.github.commands import Measure
from bot.github.configs import PullConfigs
from bot.github.records import Work
from bot.github.selection import Selection
from bot.github.standing import Standing


def start(
    action: ActionContext, debt: Debt, selection: Selection, command: Measure | None = None
) -> Plan | None:
    """Record what is owed, and queue what is selected. Without a command, an event selected it."""
    pull, path = debt.pinned.pull, debt.pinned.config_path
    if selection.pairs:
        plan = make_plan(action, debt, selection, command)
        headline = messages.queued(plan, action.workflow.run_url)
        action.workflow.summarize(messages.explained(headline, selection))
        with optional("comment and set the statuses"):  # the report job catches up
            record(action, pull, path, [*debt.records, plan.queued(action.workflow)], headline)
        return plan
    notice = None
    if debt.selection.pairs:
        headline = messages.nothing_to_start(draft=pull.draft)
    elif debt.asked.conflict:
        headline = messages.not_started(debt.asked.conflict)
    else:
        headline = f"No benchmark is selected for `{pull.head.sha[:7]}`."
        notice = headline if action.statuses(pull.head.sha).ledger().needs(debt.owed) else None
    action.workflow.summarize(messages.explained(headline, debt.selection))
    with optional("comment", CommentError):
        record(action, pull, path, debt.records, notice, create=bool(debt.asked.conflict))
    return None


def standing_of(action: ActionContext, debt: Debt) -> Standing:
    """If the statuses cannot be read, nothing counts as done."""
    pull = debt.pinned.pull
    with optional("read the statuses"):
        return action.statuses(pull.head.sha).ledger().of(subject_of(pull))
    return Standing()


def make_plan(
    action: ActionContext, debt: Debt, selection: Selection, command: Measure | None
) -> Plan:
    """Raises InputError now for mistakes that would otherwise show only after measuring."""
    pinned, asked = debt.pinned, command or Measure()
    work = selection.work(asked, debt.selection) if command else selection.work()
    experiment, changes = asked.experiment, pinned.configs.runner_changes
    budgets, templates = pinned.configs.current_budgets, None
    with optional("list the project's templates"):
        templates = action.list_files(action.default_ref, pinned.config.templates)
    plan = Plan(
        id=f"{action.workflow.run_id}-{action.workflow.attempt}",
        kind="experiment" if experiment else "pull_request",
        config=pinned.config,
        config_path=pinned.config_path,
        head=pinned.head,
        base=pinned.head if experiment else pinned.base,
        work=work,
        subject=subject_of(pinned.pull),
        commanded=command is not None and "--changed" not in command.flags,
        leads=not experiment
        and _leads(work, debt, standing_of(action, debt), action.workflow.run_id),
        filter=asked.filter,
        chosen=asked.benchmarks,
        touched=selection.touched,
        borrowed=pinned.configs.lent_to_base,
        grown_kernels=list(pinned.configs.grown_kernels),
        current_budgets=None if experiment or budgets == pinned.config.budgets else budgets,
        rebuild="--rebuild" in asked.flags,
        head_runners=changes.applied,
        unapplied={} if experiment else _unapplied(pinned.configs, work),
        experiment=experiment,
        base_is_main=not experiment and pinned.pull.base.ref == action.default_branch,
        sha=pinned.pull.head.sha,
        default_ref=action.default_ref,
        compare=asked.compare,
        templates=templates,
        notes=pinned.notes,
    )
    if plan.shards and action.stage == "plan":
        plan.pack()
    if plan.compare:
        from bot.github.clone import open_clone
        from bot.history.baselines import named_runs

        with open_clone(action.workflow) as repo:
            named_runs(repo, pinned.config, plan.compare, warn=lambda _: None)
    return plan


def _unapplied(configs: PullConfigs, work: list[Work]) -> dict[str, dict[str, str]]:
    return {
        each.suite: {r: why for r in each.runners if (why := configs.unapplied(r, each.suite))}
        for each in work
    }


def _leads(work: list[Work], debt: Debt, standing: Standing, run: int) -> bool:
    """Whether this work covers all that is queued, and all that is owed and not yet measured."""
    owed = debt.selection.work()
    return (
        all(each.extent != "narrowed" for each in work)
        and all(each.is_within(work) for each in standing.coming(owed, but=run))
        and all(each.is_within(each.same_basis([*work, *standing.measured()])) for each in owed)
    )
