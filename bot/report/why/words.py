"""Sentences that keep foreign text apart from the bot's own, for any view to lay out."""

from collections.abc import Iterable
from typing import NamedTuple


class Quoted(NamedTuple):
    """Foreign text, to be shown as code."""

    text: str


#: The bot's own words, and foreign text between them.
Words = list[str | Quoted]


def as_text(words: Words) -> str:
    return "".join(f"`{each.text}`" if isinstance(each, Quoted) else each for each in words)


def joined(sentences: Iterable[Words]) -> Words:
    return [part for sentence in sentences for part in (" ", *sentence)][1:]
