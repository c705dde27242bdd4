"""Benchmarks from Catch2's XML reporter."""

import re
from collections.abc import Iterator
from xml.parsers import expat

from bot.formats.catch2.timing import FAILED_CHECK, CatchTiming, fail_all
from bot.formats.reading import FormatError, Source

# The prolog is left out, and with it any entity that could blow up.
_ROOT = re.compile(r"<(Catch2TestRun|Catch)[\s>]")


def benchmarks(source: Source) -> Iterator[CatchTiming]:
    text, position = source.prose, 0
    while root := _ROOT.search(text, position):
        closing = f"</{root[1]}>"
        end = text.find(closing, root.start())
        position = end + len(closing) if end >= 0 else len(text)
        report = _XmlReport()
        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = report.opened, report.closed
        try:
            parser.Parse(text[root.start() : position].encode(errors="replace"), True)
        except expat.ExpatError as error:
            line = text.count("\n", 0, root.start()) + error.lineno
            cause = f"not valid: {expat.ErrorString(error.code)}" if end >= 0 else "cut short"
            raise FormatError(f"the XML is {cause}", line) from None
        yield from report.found


class _XmlReport:
    def __init__(self) -> None:
        self.found: list[CatchTiming] = []
        self._titles: list[str] = []
        self._before_case = 0

    def opened(self, tag: str, attributes: dict[str, str]) -> None:
        found = self.found
        if tag == "TestCase":
            self._before_case = len(found)
        if tag in ("TestCase", "Section"):
            self._titles.append(attributes.get("name", ""))
        elif tag == "BenchmarkResults":
            found.append(CatchTiming(" ".join(self._titles[:20]), attributes.get("name", "")))
        elif tag == "mean" and found:
            found[-1].mean = attributes.get("value", "")
        elif tag == "failed" and found:
            found[-1].error = attributes.get("message", "")
        elif tag == "OverallResult" and attributes.get("success") == "false":
            fail_all(found[self._before_case :], FAILED_CHECK)
            self._before_case = len(found)

    def closed(self, tag: str) -> None:
        if tag in ("TestCase", "Section"):
            self._titles.pop()
