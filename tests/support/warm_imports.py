"""What a warm start has done already: importing, and building the models' validators."""

import gc
from importlib import import_module

from bot.codec import encode
from bot.config import parse_config
from bot.results import Measurement, Run

for name in (
    *("bot.commands.run", "bot.commands.check", "bot.commands.compare", "bot.cli.output"),
    *("bot.stats.interleaved", "bot.stats.whole_suite", "rich.table"),
):
    import_module(name)
parse_config(b"suites: {s: {benchmarks: {b: {run: x}}}}", "config")
encode(Measurement(Run("", [])))
encode(Run("", []))
gc.freeze()
