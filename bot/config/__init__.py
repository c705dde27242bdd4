"""The config file: its model, and reading it."""

from bot.config.budget import Budget
from bot.config.fields import Rounds
from bot.config.format import FormatSpec
from bot.config.load import load_config, parse_config
from bot.config.matrix import Variant
from bot.config.root import Checkout, Config
from bot.config.rows import Lookup, RowRule, RowSettings, Selector
from bot.config.runner import Runner
from bot.config.suite import Benchmark, FailOn, Server, Suite

__all__ = [
    "Benchmark",
    "Budget",
    "Checkout",
    "Config",
    "FailOn",
    "FormatSpec",
    "Lookup",
    "Rounds",
    "RowRule",
    "RowSettings",
    "Runner",
    "Selector",
    "Server",
    "Suite",
    "Variant",
    "load_config",
    "parse_config",
]
