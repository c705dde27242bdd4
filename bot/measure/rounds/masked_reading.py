"""Reads results with secrets masked, without letting the masking change any value."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from bot.config.format import FormatSpec
from bot.errors import InputError
from bot.formats import read_text
from bot.masking import mask
from bot.results import Reading, Row


def read_masked(
    text: str, source: str, spec: FormatSpec | None, printed: str, secrets: Mapping[str, str]
) -> Reading:
    """A reader cuts and rewrites text, after which a secret could no longer be recognised.

    So output with a secret is read again without it. That is used if the values match.
    """
    masked = mask(text, secrets), mask(printed, secrets)

    def read(text: str, printed: str) -> Reading:
        return read_text(text, source, spec, printed=printed)

    if masked == (text, printed):
        return read(text, printed)
    try:
        plain = read(text, printed)
    except InputError:
        read(*masked)  # its message, if it has one, quotes no part of a secret
        raise
    with suppress(InputError):
        if _findings(hidden := read(*masked)) == _findings(plain):
            for row, real in zip(hidden.rows, plain.rows, strict=True):
                row.case = real.case or real.name
            return hidden
    return plain


def _findings(reading: Reading) -> object:
    return [(row.value, row.better, row.exact) for row in reading.rows], bool(reading.failures)


def mask_texts(reading: Reading, secrets: Mapping[str, str]) -> None:
    """Mask secrets that appear only after parsing, as from JSON escapes or a database."""

    def masked(text: str) -> str:
        return mask(text, secrets)

    texts = "\n".join({text for row in reading.rows for text in _texts(row)})
    for row in reading.rows if masked(texts) != texts else ():
        row.case, row.name = row.case or row.name, masked(row.name)
        row.metric, row.unit = masked(row.metric), masked(row.unit)
        row.note, row.aliases = row.note and masked(row.note), tuple(map(masked, row.aliases))
        row.labels = row.labels and {masked(k): masked(text) for k, text in row.labels.items()}
    reading.failures = [
        replace(
            each,
            name=each.name and masked(each.name),
            metric=each.metric and masked(each.metric),
            aliases=tuple(map(masked, each.aliases)),
        )
        for each in reading.failures
    ]


def _texts(row: Row) -> tuple[str, ...]:
    labels = row.labels or {}
    return row.name, row.metric, row.unit, row.note or "", *row.aliases, *labels, *labels.values()
