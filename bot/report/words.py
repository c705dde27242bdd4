"""Sentences in which user text is marked, so that each view can escape it."""

from typing import NamedTuple


class Quoted(NamedTuple):
    """User text, to be shown as code."""

    text: str
    #: The page that it links to, if any.
    url: str = ""


#: Our own text, mixed with user text.
Words = list[str | Quoted]
