"""Sentences, joined and as plain text."""

from collections.abc import Iterable

from bot.report.words import Quoted, Words

__all__ = ["Quoted", "Words", "as_text", "joined"]


def as_text(words: Words) -> str:
    return "".join(f"`{each.text}`" if isinstance(each, Quoted) else each for each in words)


def joined(sentences: Iterable[Words]) -> Words:
    return [part for sentence in sentences for part in (" ", *sentence)][1:]
