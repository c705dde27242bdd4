"""The `benchbot` command: arguments and printing, one module for each subcommand.

A subcommand's module imports what it drives inside its function, which keeps `--help` quick.
"""

import atexit
import gc
import sys
from importlib import import_module
from io import TextIOWrapper
from typing import Any

import click

from bot import __version__
from bot.errors import BotError

COMMANDS = (
    *("run", "compare", "parse", "check", "kernels"),
    *("history", "changes", "bisect", "dashboard"),
    *("init", "doctor", "calibrate", "plan"),
    *("action", "agent"),
)


class _BadInput(click.ClickException):
    exit_code = 2


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"bot.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BotError as error:
            raise _BadInput(str(error)) from None
        except BrokenPipeError:
            raise  # click ends quietly when a pager or `head` stops reading
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise _BadInput(f"{place}{error.strerror or error}") from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="benchbot")
def main() -> None:
    """Tell whether a change made your benchmarks slower.

    Exit status: 0 passed, 1 the gate failed, 2 bad input or set-up.
    """
    # By default, the search for cycles slows the imports and delays a launch now and then.
    gc.set_threshold(50_000)
    # Python would search all objects once more as it exits, only to free them one by one.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has µ and 🔴
