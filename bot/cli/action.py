"""`benchbot action`: the GitHub Action's stages.

Each stage imports its own flow: plan has few packages installed, and a GPU waits for run.
"""

import os
import signal
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bot.cli.options import DEFAULT_CONFIG, optional_config
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.github.workflow import Workflow

_Function = Callable[..., None]
_PATH = click.Path(path_type=Path)


@dataclass(frozen=True)
class _Inputs:
    config: Path
    plan: str | None
    job: str | None
    base_input: Path | None
    head_input: Path | None


def _plan(workflow: "Workflow", inputs: _Inputs) -> bool:
    from bot.flows.action.planning import plan_stage
    from bot.flows.action.stage import Stage

    plan_stage(Stage("plan", workflow), inputs.config)
    return True


def _run(workflow: "Workflow", inputs: _Inputs) -> bool:
    from bot.flows.action.plan import Plan
    from bot.flows.action.running import Prebuilt, run_stage

    plan = Plan.unpack(inputs.plan)
    prebuilt = Prebuilt(base=inputs.base_input, head=inputs.head_input)
    if not run_stage(workflow, plan, plan.job_for(inputs.job), prebuilt):
        raise click.Abort
    return True


def _report(workflow: "Workflow", inputs: _Inputs) -> bool:
    from bot.flows.action.plan import Plan
    from bot.flows.action.reporting import report_stage
    from bot.flows.action.stage import Stage

    return report_stage(Stage("report", workflow), Plan.unpack(inputs.plan))


def _all(workflow: "Workflow", inputs: _Inputs) -> bool:
    from bot.flows.action.all_stages import all_stages
    from bot.flows.action.running import Prebuilt
    from bot.flows.action.stage import Stage

    prebuilt = Prebuilt(base=inputs.base_input, head=inputs.head_input)
    return all_stages(Stage("all", workflow), inputs.config, prebuilt)


def _dashboard(workflow: "Workflow", inputs: _Inputs) -> bool:
    from bot.flows.action.site import dashboard_stage
    from bot.flows.action.stage import Stage

    dashboard_stage(Stage("dashboard", workflow), inputs.config)
    return True


#: Each returns False if the gate failed.
_STAGES = {"plan": _plan, "run": _run, "report": _report, "all": _all, "dashboard": _dashboard}


def _compare(
    stage: str, workflow: "Workflow", results: str, name: str | None, path: Path
) -> tuple[bool, bool]:
    if stage not in ("report", "all"):
        raise InputError(f"`results` measures nothing, so it does not go with `stage: {stage}`")

    from bot.flows.action.given_results import NAME, report_on_files
    from bot.flows.action.stage import Stage

    names = [line.strip() for line in results.splitlines() if line.strip()]
    config = optional_config(None if path == DEFAULT_CONFIG else path)
    return report_on_files(Stage(stage, workflow), names, config, (name or "").strip() or NAME)


def _input(name: str, **settings: Any) -> Callable[[_Function], _Function]:
    """An input of the action, which action.yml hands over in a variable."""
    variable = f"INPUT_{name.upper().replace('-', '_')}"
    return click.option(f"--{name}", envvar=variable, show_envvar=True, **settings)


@click.command()
@click.argument("stage", type=click.Choice(list(_STAGES), case_sensitive=False))
@_input("config", type=_PATH, default=DEFAULT_CONFIG, metavar="FILE", help="The config.")
@_input("plan", help="For run and report: the plan stage's output.")
@_input("job", help="For run: one `job` of the plan stage's matrix.")
@_input("base-input", type=_PATH, metavar="DIR", help="Prebuilt files for base.")
@_input("head-input", type=_PATH, metavar="DIR", help="Prebuilt files for head.")
@_input("results", help="Result files, one a line: only compare them, and comment.")
@_input("name", help="With --results: the name of the status and comment. Default: results.")
@click.option("--exit-zero", is_flag=True, help="Leave a failed gate to the commit statuses.")
def command(
    stage: str, exit_zero: bool, results: str | None, name: str | None, **inputs: Any
) -> None:
    """Run a stage of the GitHub Action.

    It is driven by the standard GITHUB_* variables and GITHUB_TOKEN.
    """
    from bot.github.workflow import Workflow, inert

    # A cancelled job gets SIGINT and then SIGTERM. Both must clean up and report.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        workflow = Workflow.from_environment(os.environ)
        if results and results.strip():
            passed, carried = _compare(stage, workflow, results, name, inputs["config"])
        else:
            passed, carried = _STAGES[stage](workflow, _Inputs(**inputs)), True
    except InputError as error:
        raise InputError(inert(str(error))) from None
    sys.exit(0 if passed or (exit_zero and carried) else 1)
