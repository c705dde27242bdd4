"""The plan stage: who may ask, which commits, which suites."""

import json
from collections.abc import Callable
from pathlib import Path

from bot.errors import InputError
from bot.flows.action import wording
from bot.flows.action.on_change import on_merge_group, on_pull_request
from bot.flows.action.on_command import on_comment, on_dispatch
from bot.flows.action.on_main import BISECT_INPUTS, on_bisect, on_push
from bot.flows.action.plan import Decision, job_key
from bot.flows.action.stage import Stage
from bot.github.workflow import log


def _on_any_dispatch(stage: Stage, config_path: str) -> Decision:
    bisecting = stage.event.inputs.keys() & set(BISECT_INPUTS)
    return (on_bisect if bisecting else on_dispatch)(stage, config_path)


_HANDLERS: dict[str, Callable[[Stage, str], Decision]] = {
    "issue_comment": on_comment,
    "merge_group": on_merge_group,
    "pull_request": on_pull_request,
    "push": on_push,
    "schedule": on_push,
    "workflow_dispatch": _on_any_dispatch,
}


def plan_stage(stage: Stage, config: Path) -> Decision:
    workflow = stage.workflow
    if workflow.event_name not in _HANDLERS:
        raise InputError(
            f"benchbot does not run on {workflow.event_name}; use {', '.join(_HANDLERS)}"
        )
    try:
        decision = _HANDLERS[workflow.event_name](stage, in_repository(config, workflow.workspace))
    except InputError as error:
        workflow.summarize(wording.not_started(error))
        raise
    plan = decision.plan
    jobs = plan.jobs if plan else []
    entries = [
        {
            "name": job.name,
            "runs-on": job.request.config.runners[job.runner].labels,
            "job": job_key(job),
        }
        for job in jobs
    ]
    workflow.set_outputs(
        {
            "run": plan is not None,
            "matrix": json.dumps({"include": entries}),
            "plan": plan.pack() if plan and stage.name == "plan" else "",
            "head-sha": plan.request.head if plan else "",
            "base-sha": (plan.request.base or "") if plan else "",
            "selected": json.dumps(decision.selected),
        }
    )
    names = ", ".join(job.name for job in jobs)
    log(f"Jobs: {names}" if jobs else f"No benchmark is started: {decision.reason}")
    return decision


def in_repository(path: Path, workspace: Path) -> str:
    inside = path.relative_to(workspace) if path.is_relative_to(workspace) else path
    if inside.is_absolute() or ".." in inside.parts:
        raise InputError(f"the config is read from commits, so {path} must be in the repository")
    return inside.as_posix()
