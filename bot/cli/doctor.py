"""`benchbot doctor`."""

import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from bot.cli.options import config_option, json_option, optional_config, project_root
from bot.errors import InputError, suggest


@click.command("doctor")
@click.option("--runner", metavar="NAME", help="The runner that this machine is.  [default: all]")
@config_option
@json_option
def command(runner: str | None, config_file: Path | None, as_json: bool) -> None:
    """Show this machine's GPUs, and what keeps it from being a good runner.

    A runner's image is built, and the GPUs are opened in it.
    Exit status 2 means that a job would not start here.
    """
    from bot.commands.doctor import config_problems, describe_machine, describe_store, examine
    from bot.devices import Host
    from bot.measure.progress import open_progress

    config = optional_config(config_file)
    runners = config.runners
    if runner and runner not in runners:
        raise InputError(f"there is no runner {runner!r}; {suggest(runner, runners)}")
    host = Host.from_env(os.environ)
    machine = {**describe_machine(host), "cache": describe_store()}
    with open_progress() as progress:
        findings = examine({runner: runners[runner]} if runner else runners, host, progress)
    machine["containers"] = findings.containers
    problems = findings.problems + config_problems(config, host, project_root())
    if as_json:
        found = {"version": 1, **machine, "problems": list(map(asdict, problems))}
        click.echo(json.dumps(found, indent=2))
    else:
        _print_machine(machine)
        for problem in problems:
            label, colour = ("Error", "red") if problem.fatal else ("Warning", "yellow")
            click.echo(f"{click.style(label, fg=colour, bold=True)}: {problem.message}")
        if not problems:
            click.secho("This machine is ready.", fg="green")
        elif len(runners) > 1 and not runner:
            click.echo("Every runner was checked; --runner NAME checks the one that this is.")
    if any(problem.fatal for problem in problems):
        raise SystemExit(2)


def _print_machine(machine: dict[str, Any]) -> None:
    from bot.units import format_values

    for label, key in ("CPU", "cpu"), ("Driver", "driver"), ("ROCm", "rocm"):
        if machine[key]:
            click.echo(f"{label:8}{machine[key]}")
    cache = machine["cache"]
    kept, shared = (format_values([cache[part]], "B")[0] for part in ("kept", "shared"))
    click.echo(
        f"Cache   {kept} of kept builds and {shared} of $BENCHBOT_SHARED, in {cache['path']}"
    )
    for gpu in machine["gpus"]:
        facts = (
            f"{gpu['model']} ({gpu['arch']})",
            gpu["partition"],
            gpu["compute_units"] and f"{gpu['compute_units']} CUs",
            gpu["memory"] and f"{gpu['memory'] / 2**30:.0f} GiB",
            gpu["address"],
            gpu["render_node"] or gpu["uuid"],
            None if gpu["available"] else "not available to this process",
        )
        index = "-" if gpu["index"] is None else gpu["index"]
        click.echo(f"GPU {index:<4}{', '.join(filter(None, facts))}")
    for name, nodes in machine["containers"].items():
        opened = f", and opens {', '.join(nodes)}" if nodes else ""
        click.echo(f"Image   The container of {name} starts{opened}")
    click.echo()
