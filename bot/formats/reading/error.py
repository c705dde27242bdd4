"""A fault in a text, raised where the text's name is not known."""

from bot.errors import InputError


class FormatError(Exception):
    """The loader puts the file's name in front, and makes it an `InputError`."""

    def __init__(self, message: str, line: int | None = None) -> None:
        super().__init__(message)
        self.line = line


class NothingFoundError(FormatError):
    """The text holds no results, as opposed to damaged ones."""


class NoResultsError(InputError):
    """A `NothingFoundError` with the file's name in front."""


def quoted(text: str) -> str:
    """Foreign text for a message: short, and with no control character."""
    return repr(text if len(text) <= 60 else f"{text[:59]}…")
