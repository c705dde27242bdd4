"""Turning a selection into a plan, and telling the pull request that it is queued."""

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.pin_commits import PinnedPull
from bot.action.plan import Decision, Plan
from bot.github.commands import Measure
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.selection import Selection
from bot.github.statuses import Status, Statuses
from bot.github.sticky import Part, StickyComment, with_jobs


def make_plan(
    action: ActionContext, pinned: PinnedPull, selection: Selection, command: Measure
) -> Plan:
    """Raises InputError for whatever would only come out after the GPU's time is spent."""
    plan = Plan(
        id=f"{action.workflow.run_id}-{action.workflow.attempt}",
        kind="pull_request",
        config=pinned.config,
        config_path=pinned.config_path,
        head=pinned.head,
        base=pinned.base,
        filter=command.filter,
        runners_by_suite=selection.runners_by_suite,
        as_asked=selection.as_asked,
        pull=pinned.pull.number,
        sha=pinned.pull.head.sha,
        default_ref=action.default_ref,
        compare=command.compare,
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


def announce(
    action: ActionContext, pull: PullRequest, plan: Plan, selection: Selection
) -> Decision:
    url = action.workflow.run_url
    action.workflow.summarize(messages.explained(messages.queued(plan, url), selection))
    notify(action, pull, with_jobs(messages.queued(plan, url), map(plan.key_of, plan.shards)))
    wanted = {
        suite: Status.of_run("pending", "Queued", url, plan.narrows(suite))
        for suite in filter(plan.decides, plan.runners_by_suite)
    }
    if wanted:
        with optional("set the statuses"):
            statuses = Statuses(action.github, plan.sha)
            known = statuses.of_suites()
            statuses.sum_up(known | statuses.update(wanted, known))
    return Decision(plan, selection.names)


def notify(action: ActionContext, pull: PullRequest, text: str, *, create: bool = True) -> None:
    with optional("comment"):
        comment = StickyComment(Thread(action.github, pull.number), pull.head.sha)
        comment.notify(Part(action.workflow.run_id, pull.head.sha, text), create=create)
