"""A text, prepared once for all the formats that look at it."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from bot.formats.reading.documents import split_documents, whole_document
from bot.formats.reading.error import FormatError, NothingFoundError
from bot.formats.reading.limits import MAX_BYTES, MAX_LINES, TOO_LARGE
from bot.formats.reading.prefixes import without_prefixes
from bot.formats.reading.values import as_fields, as_records, fold

TERMINAL_CODE = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\([A-Z0-9])")
#: Full-width digits and letters, and such brackets around a unit. Other punctuation is a name's.
_FULL_WIDTH = re.compile(r"[\uff0d-\uff19\uff21-\uff3a\uff41-\uff5a]+|\uff08[ -~µμ]{1,80}\uff09")


class Source:
    def __init__(self, text: str) -> None:
        #: The text with the prefixes of its lines.
        self.raw = _tidy(text)
        self._whole = whole_document(self.raw)
        self.text, self._places = (self.raw, None) if self._whole else without_prefixes(self.raw)
        #: Near misses. If no format finds anything, the first one is the message.
        self.hints: list[FormatError] = []
        #: A table has most of the columns of a format, but not all.
        self.has_near_table = False

    @cached_property
    def _parts(self) -> tuple[list[Any], str]:
        return ([self._whole], "") if self._whole else split_documents(self.text, self.hints)

    @property
    def documents(self) -> list[Any]:
        """The JSON documents in the text."""
        return self._parts[0]

    @cached_property
    def objects(self) -> list[dict[str, Any]]:
        """The documents that are objects, with their keys in lower case."""
        return [as_fields(each) for each in self.documents if isinstance(each, dict)]

    @cached_property
    def listed(self) -> list[tuple[Any, list[dict[str, Any]]]]:
        """Each document, with the objects that it lists or is."""
        return [(d, as_records(d if isinstance(d, list) else [d])) for d in self.documents]

    @property
    def prose(self) -> str:
        """The text around the documents, with its lines where they were."""
        return self._parts[1]

    @cached_property
    def lines(self) -> list[str]:
        return self.prose.split("\n")

    @cached_property
    def folded(self) -> str:
        return fold(self.prose)

    def lines_with(self, folded: str) -> Iterator[int]:
        """The index of each line that holds these folded words."""
        text, index, start = self.folded, 0, 0
        while (found := text.find(folded, start)) >= 0:
            index += text.count("\n", start, found)
            yield index
            if not (start := text.find("\n", found) + 1):
                return
            index += 1

    def place(self, line: int | None) -> int | None:
        """Where a line is in the file, which differs where ranks took turns to write."""
        return self._places[min(line, len(self._places)) - 1] if line and self._places else line

    def mentions(self, words: str) -> bool:
        """A quick check, ignoring case and spacing, that lets a reader skip unrelated text."""
        return fold(words) in self.folded

    def refuse_cut_row(self, begun: re.Pattern[str]) -> None:
        """Refuse a last line that has no line end, if it is only the `begun` part of a row."""
        if begun.fullmatch(self.lines[-1]):
            raise FormatError("the last row is cut short; did the program finish?", len(self.lines))

    def hint(self, message: str, line: int | None = None) -> None:
        if not self.hints:
            self.hints.append(FormatError(message, line))


def _tidy(text: str) -> str:
    if len(text) > MAX_BYTES:
        raise FormatError(TOO_LARGE)
    if "\0" in text[:8] or text.count("\0", 0, 4096) > 8 or text.count("\ufffd", 0, 4096) > 1024:
        raise FormatError("binary data, or text in UTF-16; save the results as UTF-8 text")
    text = text.replace("\ufeff", "").replace("\0", "").replace("\xa0", " ")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    if "\x1b" in text:
        text = TERMINAL_CODE.sub("", text)
    if not text.isascii():
        text = text.replace("┃", "│")  # rich draws a header with heavier lines than its rows
        text = _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)
    if not text or text.isspace():
        raise NothingFoundError("it is empty, so there are no results")
    if len(text) > MAX_LINES and text.count("\n") > MAX_LINES:
        raise FormatError(f"more than the limit of {MAX_LINES:,} lines; leave the logs out")
    return text
