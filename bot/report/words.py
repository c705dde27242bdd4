"""Text that keeps foreign words apart from the bot's own, for any view to lay out."""

from typing import NamedTuple


class Quoted(NamedTuple):
    """Foreign text, to be shown as code."""

    text: str
    #: The page that it links to, if any.
    url: str = ""


#: The bot's own words, and foreign text between them.
Words = list[str | Quoted]
