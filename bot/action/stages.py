"""The Action, from the event to the comment.

A workflow has three jobs. `plan_stage` decides what an event asks for. `run_stage` measures one
shard of that plan on a GPU. `report_stage` judges what all of them measured, and posts it.

The later stages import what they need themselves: the plan job installs few packages.
"""

import json
from collections.abc import Callable
from pathlib import Path

from bot.action import messages
from bot.action.context import ActionContext
from bot.action.events.comment import on_comment, on_dispatch
from bot.action.events.default_branch import BISECT_INPUTS, OVER_INPUTS, on_bisect, on_push
from bot.action.events.pull_request import on_merge_group, on_pull_request
from bot.action.events.refresh import refresh
from bot.action.plan import Decision, Plan
from bot.config import Config
from bot.errors import BotError, InputError
from bot.github.clone import open_clone
from bot.github.workflow import log, warn
from bot.results import SideName
from bot.shards import Shard

#: Folders of files that an earlier job made for each side.
Prebuilt = dict[SideName, Path | None]


def _on_any_dispatch(action: ActionContext, config_path: str) -> Decision:
    bisecting = action.event.inputs.keys() & {*BISECT_INPUTS, *OVER_INPUTS}
    return (on_bisect if bisecting else on_dispatch)(action, config_path)


_EVENTS: dict[str, Callable[[ActionContext, str], Decision]] = {
    "issue_comment": on_comment,
    "merge_group": on_merge_group,
    "pull_request": on_pull_request,
    "push": on_push,
    "schedule": on_push,
    "workflow_dispatch": _on_any_dispatch,
}


def plan_stage(action: ActionContext, config: Path) -> Decision:
    """Check who asks, pin the commits, select the suites, and make the matrix of jobs."""
    workflow = action.workflow
    if workflow.event_name not in _EVENTS:
        raise InputError(
            f"benchbot does not run on {workflow.event_name}; use {', '.join(_EVENTS)}"
        )
    try:
        decision = _EVENTS[workflow.event_name](action, _in_repository(config, workflow.workspace))
    except BotError as error:
        workflow.summarize(messages.not_started(error))
        raise
    plan = decision.plan
    matrix = _matrix(plan) if plan else []
    workflow.set_outputs(
        {
            "run": plan is not None,
            "matrix": json.dumps({"include": matrix}),
            "plan": plan.pack() if plan and action.stage == "plan" else "",
            "head-sha": plan.head if plan else "",
            "base-sha": (plan.base or "") if plan else "",
            "selected": json.dumps(decision.selected),
        }
    )
    names = ", ".join(shard.name for shard in plan.shards) if plan else ""
    log(f"Jobs: {names}" if plan else f"No benchmark is started: {decision.reason}")
    return decision


def run_stage(action: ActionContext, plan: Plan, shard: Shard, prebuilt: Prebuilt) -> bool:
    """Measure one shard, and leave the result as an artifact. False if it was interrupted."""
    from bot.action.gpu_job import open_gpu_job

    with open_gpu_job(action.workflow, plan, shard, prebuilt) as job:
        match plan.kind:
            case "pull_request" | "experiment":
                return job.measure_both()
            case "default_branch":
                return job.measure_head_and_recheck()
            case "bisection":
                return job.bisect(plan.row, plan.versions)


def page_stage(action: ActionContext, plan: Plan) -> None:
    """Write report.html ahead of the report, whose comment can then link to its upload."""
    from bot.action.report import default_branch, experiment, pull_request

    match plan.kind:
        case "pull_request":
            pull_request.page_of_pull_request(action, plan)
        case "experiment":
            experiment.page_of_experiment(action, plan)
        case "default_branch":
            default_branch.page_of_default_branch(action, plan)


def plan_to_report(action: ActionContext, packed: str | None) -> Plan:
    """Unpack the plan. If that fails, end the run first, or its statuses would stay pending."""
    from bot.action.report.give_up import give_up

    try:
        return Plan.unpack(packed)
    except InputError:
        if number := action.event.pull_number:
            reason = "The plan cannot be read; use one version in all jobs, and re-run them all"
            pull = action.event.pull_request
            give_up(action, reason, number, pull.head.sha if pull else None)
        raise


def report_stage(action: ActionContext, plan: Plan) -> bool:
    """Check the artifacts, judge them, and publish. Returns whether the gate passed."""
    from bot.action.report import bisection, default_branch, experiment, pull_request

    match plan.kind:
        case "pull_request":
            return pull_request.report_on_pull_request(action, plan)
        case "experiment":
            return experiment.report_on_experiment(action, plan)
        case "default_branch":
            return default_branch.report_on_default_branch(action, plan)
        case "bisection":
            return bisection.report_on_bisection(action.workflow, plan)


def all_stages(action: ActionContext, config: Path, prebuilt: Prebuilt) -> bool:
    """The three stages in one job. It reports even if measuring fails or is cancelled."""
    decision = plan_stage(action, config)
    if (plan := decision.plan) is None:
        counts = {"regressed": 0, "improved": 0, "failed": 0}
        action.workflow.set_outputs({"passed": decision.passed, **counts})
        return decision.passed
    try:
        for shard in plan.shards:
            try:
                if not run_stage(action, plan, shard, prebuilt):
                    break
            except BotError as error:
                warn(f"{shard.name}: {error}")
    finally:
        passed = report_stage(action, plan)
    return passed


def refresh_stage(action: ActionContext, config: Path) -> None:
    refresh(action, _in_repository(config, action.workflow.workspace))


def dashboard_stage(action: ActionContext, config_file: Path) -> None:
    """Write the stored history as a site, for a later step to publish."""
    from bot.commands.dashboard import build_dashboard

    workflow = action.workflow
    path = _in_repository(config_file, workflow.workspace)
    config = action.config(action.default_ref, path) or Config()
    folder = workflow.temp / "benchbot-dashboard"
    with open_clone(workflow) as repo:
        if workflow.sha:  # runs are put in the order of its ancestors
            repo.fetch_commit(workflow.sha)
            repo.run("update-ref", "HEAD", workflow.sha)
        build_dashboard(repo, config, folder, warn)
    workflow.set_outputs({"report-dir": str(folder)})
    log(f"The site is in {folder}")


def _matrix(plan: Plan) -> list[dict[str, object]]:
    return [
        {
            "name": shard.name,
            "runs-on": plan.config.runner_for(shard.runner, shard.suites).labels,
            "job": plan.key_of(shard),
        }
        for shard in plan.shards
    ]


def _in_repository(path: Path, workspace: Path) -> str:
    inside = path.relative_to(workspace) if path.is_relative_to(workspace) else path
    if inside.is_absolute() or ".." in inside.parts:
        raise InputError(f"the config is read from commits, so {path} must be in the repository")
    return inside.as_posix()
