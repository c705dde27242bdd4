"""The errors that users see. Each ends a command with its message and exit status 2."""

from collections.abc import Iterable
from difflib import get_close_matches


class BotError(Exception):
    """Either kind below, for code that goes on without the step that failed."""


class InputError(BotError):
    """Bad input or set-up. The message names the file, the place and the cure."""


class OutageError(BotError):
    """GitHub or git failed. The input may be fine, and another try may succeed."""


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, else all of them."""
    names = {name.lower(): name for name in known}
    if nearest := get_close_matches(word.lower(), names, n=1):
        return f"did you mean {names[nearest[0]]!r}?"
    return f"the choices are: {', '.join(sorted(names.values()))}" if names else "there are none"
