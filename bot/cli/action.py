"""`benchbot action`: the inputs of the GitHub Action, and which stage they go to."""

import os
import signal
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from bot.cli.options import DEFAULT_CONFIG, optional_config
from bot.errors import BotError, InputError

if TYPE_CHECKING:
    from bot.action.context import ActionContext

_Function = Callable[..., None]
_PATH = click.Path(path_type=Path)
_STAGES = ("plan", "run", "page", "report", "all", "refresh", "dashboard")


def _do_stage(
    action: "ActionContext",
    config: Path,
    plan: str | None,
    job: str | None,
    base_input: Path | None,
    head_input: Path | None,
) -> bool:
    """False if the gate failed."""
    from bot.action import stages
    from bot.action.plan import Plan

    prebuilt: stages.Prebuilt = {"base": base_input, "head": head_input}
    match action.stage:
        case "plan":
            stages.plan_stage(action, config)
        case "run":
            planned = Plan.unpack(plan)
            if not stages.run_stage(action, planned, planned.shard_for(job), prebuilt):
                raise click.Abort
        case "page":
            stages.page_stage(action, Plan.unpack(plan))
        case "report":
            return stages.report_stage(action, stages.plan_to_report(action, plan))
        case "all":
            return stages.all_stages(action, config, prebuilt)
        case "refresh":
            stages.refresh_stage(action, config)
        case "dashboard":
            stages.dashboard_stage(action, config)
    return True


def _compare(
    action: "ActionContext", results: str, name: str | None, path: Path
) -> tuple[bool, bool]:
    if action.stage not in ("report", "all"):
        raise InputError(
            f"`results` measures nothing, so it does not go with `stage: {action.stage}`"
        )

    from bot.action.report.result_files import NAME, report_on_files

    names = [line.strip() for line in results.splitlines() if line.strip()]
    config = optional_config(None if path == DEFAULT_CONFIG else path)
    return report_on_files(action, names, config, (name or "").strip() or NAME)


def _variable(name: str) -> str:
    return f"INPUT_{name.upper().replace('-', '_')}"


def _input(name: str, **settings: Any) -> Callable[[_Function], _Function]:
    """An input of the action, which action.yml hands over in a variable."""
    return click.option(f"--{name}", envvar=_variable(name), show_envvar=True, **settings)


@click.command()
@click.argument("stage", type=click.Choice(_STAGES, case_sensitive=False))
@_input("config", type=_PATH, default=DEFAULT_CONFIG, metavar="FILE", help="The config.")
@_input("plan", help="For run, page and report: the plan stage's output.")
@_input("job", help="For run: one `job` of the plan stage's matrix.")
@_input("base-input", type=_PATH, metavar="DIR", help="Prebuilt files for base.")
@_input("head-input", type=_PATH, metavar="DIR", help="Prebuilt files for head.")
@_input("report-url", metavar="URL", help="For report: where the page stage's file was put.")
@_input("results", help="Result files, one a line: only compare them, and comment.")
@_input("name", help="With --results: the name of the status and comment. Default: results.")
@click.option("--exit-zero", is_flag=True, help="Leave a failed gate to the commit statuses.")
def command(
    stage: str,
    exit_zero: bool,
    results: str | None,
    name: str | None,
    report_url: str | None,
    **inputs: Any,
) -> None:
    """Run a stage of the GitHub Action.

    It is driven by the standard GITHUB_* variables and GITHUB_TOKEN.
    """
    from bot.action.context import ActionContext
    from bot.github.workflow import Workflow, inert

    # Commands inherit the user's own `INPUT_*` variables, and none of the action's.
    for each in click.get_current_context().command.params:
        os.environ.pop(_variable(each.name or ""), None)
    # A cancelled job gets SIGINT and then SIGTERM. Both must clean up and report.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        action = ActionContext(stage, Workflow.from_environment(os.environ), report_url)
        if results and results.strip():
            passed, carried = _compare(action, results, name, inputs["config"])
        else:
            passed, carried = _do_stage(action, **inputs), True
    except BotError as error:
        raise BotError(inert(str(error))) from None
    sys.exit(0 if passed or (exit_zero and carried) else 1)
