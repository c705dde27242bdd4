"""The three stages in one job."""

from pathlib import Path

from bot.errors import InputError
from bot.flows.action.planning import plan_stage
from bot.flows.action.reporting import report_stage
from bot.flows.action.running import Prebuilt, run_stage
from bot.flows.action.stage import Stage
from bot.github.workflow import warn


def all_stages(stage: Stage, config: Path, prebuilt: Prebuilt) -> bool:
    """Returns whether the gate passed. Whatever ends the measuring, there is a report."""
    decision = plan_stage(stage, config)
    if (plan := decision.plan) is None:
        counts = {"regressed": 0, "improved": 0, "failed": 0}
        stage.workflow.set_outputs({"passed": decision.passed, **counts})
        return decision.passed
    try:
        for job in plan.jobs:
            try:
                if not run_stage(stage.workflow, plan, job, prebuilt):
                    break
            except InputError as error:
                warn(f"{job.name}: {error}")
    finally:
        passed = report_stage(stage, plan)
    return passed
