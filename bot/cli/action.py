"""`benchbot action`: the GitHub Action's stages."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bot.cli.options import DEFAULT_CONFIG, optional_config
from bot.errors import InputError

if TYPE_CHECKING:
    from bot.flows.action.stage import Stage

STAGES = ("plan", "run", "report", "all")
_Function = Callable[..., None]
_PATH = click.Path(path_type=Path)


def _input(name: str, **settings: Any) -> Callable[[_Function], _Function]:
    """An input of the action, which action.yml hands over in a variable."""
    variable = f"INPUT_{name.upper().replace('-', '_')}"
    return click.option(f"--{name}", envvar=variable, show_envvar=True, **settings)


@click.command()
@click.argument("stage", type=click.Choice(STAGES, case_sensitive=False))
@_input("config", type=_PATH, default=DEFAULT_CONFIG, metavar="FILE", help="The config.")
@_input("plan", help="For run and report: the plan stage's output.")
@_input("job", help="For run: one `job` of the plan stage's matrix.")
@_input("base-input", type=_PATH, metavar="DIR", help="Prebuilt files for base.")
@_input("head-input", type=_PATH, metavar="DIR", help="Prebuilt files for head.")
@_input("results", help="Result files, one a line: only compare them, and comment.")
@click.option("--exit-zero", is_flag=True, help="Leave a failed gate to the commit statuses.")
def command(stage: str, exit_zero: bool, results: str | None, **inputs: Any) -> None:
    """Run a stage of the GitHub Action.

    It is driven by the standard GITHUB_* variables and GITHUB_TOKEN.
    """
    from bot.flows.action.stage import Stage
    from bot.github.workflow import Workflow, inert

    # A cancelled job gets SIGINT and then SIGTERM. Both must clean up and report.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        current = Stage(stage, Workflow.from_environment(os.environ))
        if results and results.strip():
            passed, carried = _compare(current, results, inputs["config"])
        else:
            passed, carried = _perform(current, **inputs), True
    except InputError as error:
        raise InputError(inert(str(error))) from None
    sys.exit(0 if passed or (exit_zero and carried) else 1)


def _perform(
    stage: "Stage",
    config: Path,
    plan: str | None,
    job: str | None,
    base_input: Path | None,
    head_input: Path | None,
) -> bool:
    """Returns False if the gate failed. The plan stage has few packages, so it imports apart."""
    if stage.name == "plan":
        from bot.flows.action.planning import plan_stage

        plan_stage(stage, config)
        return True

    from bot.flows.action.all_stages import all_stages
    from bot.flows.action.plan import Plan
    from bot.flows.action.reporting import report_stage
    from bot.flows.action.running import Prebuilt, run_stage

    prebuilt = Prebuilt(base=base_input, head=head_input)
    if stage.name == "all":
        return all_stages(stage, config, prebuilt)
    planned = Plan.unpack(plan)
    if stage.name == "report":
        return report_stage(stage, planned)
    if not run_stage(stage.workflow, planned, planned.job_for(job), prebuilt):
        raise click.Abort
    return True


def _compare(stage: "Stage", results: str, config: Path) -> tuple[bool, bool]:
    if stage.name in ("plan", "run"):
        raise InputError(
            f"`results` measures nothing, so it does not go with `stage: {stage.name}`"
        )

    from bot.flows.action.given_results import report_on_files

    names = [line.strip() for line in results.splitlines() if line.strip()]
    return report_on_files(
        stage, names, optional_config(None if config == DEFAULT_CONFIG else config)
    )
