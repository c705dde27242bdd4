"""What a warm start has done already: importing, building validators and compiling templates."""

import gc
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.codec import encode
from bot.config import parse_config
from bot.report.context import Context
from bot.report.files import write_reports
from bot.results import Measurement, Run
from tests.report.cases import comparison, row

for name in (
    *("bot.commands.run", "bot.commands.check", "bot.commands.compare", "bot.cli.output"),
    *("bot.stats.interleaved", "bot.stats.whole_suite", "rich.table"),
):
    import_module(name)
parse_config(b"suites: {s: {benchmarks: {b: {run: x}}}}", "config")
encode(Measurement(Run("", [])))
encode(Run("", []))
with TemporaryDirectory() as folder:
    write_reports(comparison(row("a")), Context(), Path(folder))
gc.freeze()
