"""JSON documents amid log lines, in linear time."""

import json
import re
from contextlib import suppress
from typing import Any

from bot.formats.reading.error import FormatError
from bot.formats.reading.limits import MAX_ROWS

# An object, a list of them, or either one encoded once more as a string.
_START = re.compile(r'(?:\[\s*)?(?:\{\s*"|"\{\\")')
_LINE_END = re.compile(r"[ \t]*(?:\n|\Z)")
#: Broken JSON with one of these keys is broken results, and not a line of a log.
_RESULT_KEY = re.compile(
    r'"(?:benchmarks|results|specializations|stream-aggregate|value|real_time|avg_ts'
    r'|avg_latency|num_prompts|measures|busBw)\\?"\s*:',
    re.IGNORECASE,
)
#: Outside any document, one of these is what is left of results that other text broke.
_LEFT_OVER = re.compile(
    r'"(?:benchmarks|specializations|stream-aggregate|real_time|avg_ts|n_prompt|avg_latency'
    r'|request_throughput|tokens_per_second|lower_is_better|busBw|inPlace|measures)\\?"\s*:'
    r'|"value"\s*:\s*[-\d.e+]+\s*,\s*"(?:unit|name)"|"(?:unit|name)"\s*:\s*"[^"\n]*",\s*"value"'
)
_C_NOT_FINITE = re.compile(r'": ?-?(?:nan|inf)(?=\s*[,}])')
_NEXT_IN_LIST = re.compile(r"\s*(?:,\s*\{|\])")
_CLOSER = re.compile(r"[}\]]")
_CLOSING_LINE = re.compile(r"^[}\]]", re.MULTILINE)
# A line with only a number is log text if it follows a record, and part of a value otherwise.
_LOG_LINE = re.compile(
    r'^(?![ \t",]|[\[\]{}],?$|[-+\d.eE]+,?$|.*"\s*:.*\},?$).+|(?<=^ {4}\})[^,\n].*'
    r"|(?<=^ {4}\}\n)[-+\d.eE\n]+$",
    re.MULTILINE,
)

# JSON errors are slow on a long text, as they count lines. So try a short slice first; only
# a few may fail on the whole text.
_SLICE = 4096
_MAX_LONG_FAILURES = 100
_DECODER = json.JSONDecoder()


def whole_document(text: str) -> Any:
    """For a text that is one strict document, as most files are. Any other gives None."""
    import msgspec  # the plan stage loads the formats, reads nothing, and lacks this

    if _START.match(text):
        with suppress(ValueError, RecursionError, msgspec.DecodeError):
            return msgspec.json.decode(text)
    return None


def split_documents(text: str, hints: list[FormatError]) -> tuple[list[Any], str]:
    """The documents, and the text with blank lines in their place."""
    if "{" not in text and "}" not in text:
        return [], text
    if "nan" in text or "inf" in text:
        text = _C_NOT_FINITE.sub('": NaN', text)
    scanner = _Scanner(text, hints)
    documents: list[Any] = []
    prose: list[str] = []
    kept = position = read = 0
    for _ in range(MAX_ROWS):
        if not (start := _START.search(text, position)):
            scanner.refuse_left_over(read, len(text))
            return documents, "".join([*prose, text[kept:]])
        document, position = scanner.read(start.start())
        if document is None:
            continue
        scanner.refuse_left_over(read, start.start())
        scanner.refuse_entry(start.start(), position)
        documents.append(document)
        read = position
        # Keep JSON that has more text on its line: rocPRIM puts JSON in benchmark names.
        if _LINE_END.match(text, position):
            prose += [text[kept : start.start()], "\n" * text.count("\n", start.start(), position)]
            kept = position
    raise FormatError(f"more than the limit of {MAX_ROWS:,} JSON documents; split it")


def decode(text: str, start: int = 0) -> tuple[Any, int]:
    """The value at `start`, and its end. Bad syntax raises `json.JSONDecodeError`."""
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError:
        raise
    except RecursionError:
        raise FormatError("the JSON is nested too deeply to be results") from None
    except ValueError:
        raise FormatError("the JSON holds a number with thousands of digits") from None


class _Scanner:
    def __init__(self, text: str, hints: list[FormatError]) -> None:
        self._text = text
        self._hints = hints
        self._long_failures = 0
        self._broken_list = False

    def read(self, start: int) -> tuple[Any, int]:
        """The document at `start`, or None, and where to search on."""
        try:
            document, length = decode(self._text[start : start + _SLICE])
        except json.JSONDecodeError as error:
            cut = error.pos > _SLICE // 2 or error.msg.startswith("Unterminated")
            if cut and start + _SLICE < len(self._text):
                return self._read_long(start)
            return self._broken(start, start + error.pos, error.msg)
        return document, start + length

    def refuse_left_over(self, start: int, stop: int) -> None:
        """Refuse results in text that lies between documents."""
        if key := _LEFT_OVER.search(self._text, start, stop):
            raise self._error(key.start(), "Other text has broken it")

    def refuse_entry(self, start: int, stop: int) -> None:
        """Refuse a result that is an entry of a list, if the list's start could not be read."""
        in_list = self._broken_list and _NEXT_IN_LIST.match(self._text, stop)
        if in_list and _RESULT_KEY.search(self._text, start, stop):
            raise self._error(start, "Other text has broken it")

    def _read_long(self, start: int) -> tuple[Any, int]:
        try:
            return decode(self._text, start)
        except json.JSONDecodeError as error:
            self._long_failures += 1
            if self._long_failures > _MAX_LONG_FAILURES:
                raise self._error(error.pos, error.msg) from None
            return self._broken(start, error.pos, error.msg)

    def _broken(self, start: int, stop: int, message: str) -> tuple[Any, int]:
        # A line of a log may hold half of some JSON, but it has its line end.
        cut = not self._text.endswith("\n") and (
            stop == len(self._text) or message.startswith("Unterminated")
        )
        if not cut and not _RESULT_KEY.search(self._text, start, stop):
            self._broken_list |= self._text[start] == "["
            if not self._hints:
                self._hints.append(self._error(stop, message))
            return None, max(stop, start + 1)
        # A tool that streams indented JSON gets its benchmarks' own output between the records.
        if closing := _CLOSING_LINE.search(self._text, start):
            try:
                return decode(_LOG_LINE.sub("", self._text[start : closing.end()]))[
                    0
                ], closing.end()
            except json.JSONDecodeError:
                pass
        raise self._error(stop, message)

    def _error(self, position: int, message: str) -> FormatError:
        line = self._text.count("\n", 0, position) + 1
        if message.startswith("Unterminated") or not _CLOSER.search(self._text, position):
            return FormatError("the JSON is cut short; did the program finish?", line)
        cause = message[0].lower() + message[1:].removesuffix(" at")
        if '"cpu_time"' in self._text:
            cause += "; write it to a file with --benchmark_out=FILE, and name that in `results:`"
        return FormatError(f"not valid JSON: {cause}", line)
