"""Turning a selection into a plan, and telling the pull request that it is queued."""

from bot.flows.action import wording
from bot.flows.action.plan import Decision, Plan, job_key
from bot.flows.action.stage import Stage, optional
from bot.flows.action.subject import Subject
from bot.github.commands import Measure
from bot.github.payloads import PullRequest
from bot.github.selection import Selection
from bot.github.statuses import Status, Statuses
from bot.github.sticky import Part, StickyComment, with_jobs
from bot.github.thread import Thread
from bot.measure.job import Request


def make_plan(stage: Stage, subject: Subject, selection: Selection, command: Measure) -> Plan:
    """Raises InputError for whatever would only come out after the GPU's time is spent."""
    plan = Plan(
        id=f"{stage.workflow.run_id}-{stage.workflow.attempt}",
        request=Request(
            config=subject.config,
            config_path=subject.config_path,
            head=subject.head,
            base=subject.base,
            filter=command.filter,
            scope=f"pr-{subject.pull.number}",
        ),
        runners_by_suite=selection.runners_by_suite,
        as_asked=selection.as_asked,
        pull=subject.pull.number,
        sha=subject.pull.head.sha,
        default_ref=stage.default_ref,
        compare=command.compare,
        notes=subject.notes,
    )
    if plan.jobs and stage.name == "plan":
        plan.pack()
    if plan.compare:
        from bot.flows.baselines import named_runs
        from bot.github.clone import open_clone

        with open_clone(stage.workflow) as repo:
            named_runs(repo, subject.config, plan.compare, warn=lambda _: None)
    return plan


def announce(stage: Stage, pull: PullRequest, plan: Plan, selection: Selection) -> Decision:
    url = stage.workflow.run_url
    stage.workflow.summarize(wording.explained(wording.queued(plan, url), selection))
    notify(stage, pull, with_jobs(wording.queued(plan, url), map(job_key, plan.jobs)))
    wanted = {
        suite: Status.of_run("pending", "Queued", url, plan.narrows(suite))
        for suite in filter(plan.decides, plan.runners_by_suite)
    }
    if wanted:
        with optional("set the statuses"):
            statuses = Statuses(stage.remote, plan.sha)
            known = statuses.of_suites()
            statuses.sum_up(known | statuses.update(wanted, known))
    return Decision(plan, selection.names)


def notify(stage: Stage, pull: PullRequest, text: str, *, create: bool = True) -> None:
    with optional("comment"):
        comment = StickyComment(Thread(stage.remote, pull.number), pull.head.sha)
        comment.notify(Part(stage.workflow.run_id, pull.head.sha, text), create=create)
