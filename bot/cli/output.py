"""How a command that compares ends: it prints, writes and sets the exit status."""

import sys
from pathlib import Path
from typing import Any, NoReturn

from bot.cli.options import project_root
from bot.compare import gate
from bot.compare.result import Comparison
from bot.config import Config
from bot.report.context import Context
from bot.report.digest import Digest
from bot.report.files import read_templates, write_digest
from bot.report.terminal import print_digest


def context_for(config: Config, **fields: Any) -> Context:
    templates = read_templates(project_root() / config.templates)
    return Context(title=config.title, templates=templates, **fields)


def show(comparison: Comparison, context: Context, output: Path | None) -> None:
    digest = Digest(comparison, context)
    try:
        if output:
            write_digest(digest, output)
    finally:
        print_digest(digest)


def finish(comparison: Comparison, context: Context, output: Path | None) -> NoReturn:
    show(comparison, context, output)
    sys.exit(0 if gate.passes(comparison) else 1)
