"""Stored runs: one small, immutable file each, on a data branch of the project's repository."""

from bot.history.layout import MAIN, check_name
from bot.history.reading import History, Warn, open_history
from bot.history.writing import publish, store

__all__ = ["MAIN", "History", "Warn", "check_name", "open_history", "publish", "store"]
