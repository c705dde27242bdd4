"""Catch2's benchmarks, from the console or the XML reporter."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from xml.parsers import expat

from bot.formats.reading import NUMBER, FormatError, Results, Source
from bot.units import parse_unit

_TIME = rf"({NUMBER}) (ns|us|ms|s|m)"
_HEADER = re.compile(r"benchmark name\s+samples\s+iterations\s+(mean)?")
_COUNTS = re.compile(rf"(?<!\S)\d+\s+\d+\s+{_TIME}\s*$")
_ESTIMATES = re.compile(rf"(?<!\S){_TIME}\s+{_TIME}\s+{_TIME}\s*$")
# A padded name, and less than its counts and the time.
_BEGUN = re.compile(rf"\S.*\s\s\d+(?:\s+{NUMBER}(?: [nu]?)?)?\s*")
_FAILED = re.compile(r"Benchmark failed \((.*)")
_RULE = re.compile(r"-{40,}\s*")
_XML = re.compile(r"<(Catch2TestRun|Catch)[\s>]")


class _Catch2Result(NamedTuple):
    #: The test case and its sections.
    title: str
    name: str
    mean: str = ""
    unit: str = "ns"
    error: str | None = None


def read(source: Source, results: Results) -> None:
    found = [*_from_xml(source), *_from_console(source)]
    for place, each in enumerate(found):
        name = each.name if each.title in ("", each.name) else f"{each.title}/{each.name}"
        name = results.distinct(name, place)
        if each.error is None:
            results.add_time(name, each.mean, parse_unit(each.unit), cure="use --reporter xml")
        else:
            results.fail(name, each.error or "it failed")


def _from_console(source: Source) -> Iterator[_Catch2Result]:
    if not source.mentions("benchmark name samples iterations"):
        return
    source.refuse_cut_row(_BEGUN)
    # Rules divide the output: a test case's title, its place and the table's header, the table.
    parts: list[list[str]] = [[]]
    for line in source.lines:
        if _RULE.fullmatch(line):
            parts.append([])
        else:
            parts[-1].append(line)
    for index, part in enumerate(parts[:-1]):
        if header := next(filter(None, map(_HEADER.match, part)), None):
            title = _joined(parts[index - 1]) if index > 1 else ""
            yield from _table(title, parts[index + 1], analysed=not header[1])


def _table(title: str, lines: list[str], *, analysed: bool) -> Iterator[_Catch2Result]:
    """A benchmark has a line of counts, one that starts with the mean, and one for the spread.

    A long name wraps, onto the lines before the counts or beside the estimates.
    """
    pieces: list[str] = []
    estimates: list[tuple[str, str]] | None = None
    for line in lines:
        if failed := _FAILED.search(line):
            name = _joined([*pieces, _COUNTS.sub("", line[: failed.start()])])
            yield _Catch2Result(title, name, error=failed[1].rstrip().removesuffix(")"))
            pieces, estimates = [], None
        elif estimates is not None:
            if found := _ESTIMATES.search(line):
                pieces.append(line[: found.start()])
                estimates.append((found[1], found[2]))
            if len(estimates) == 2:
                yield _Catch2Result(title, _joined(pieces), *estimates[0])
                pieces, estimates = [], None
        elif counts := _COUNTS.search(line):
            pieces.append(line[: counts.start()])
            estimates = [] if analysed else None
            if not analysed:
                yield _Catch2Result(title, _joined(pieces), counts[1], counts[2])
                pieces = []
        else:
            # The table pads its lines, which tells a piece of a name from a line of a log.
            pieces = [*pieces[-20:], line] if line.strip() and line.endswith(" ") else []
    if estimates is not None:
        yield _Catch2Result(title, _joined(pieces), error="its results are cut short")


def _joined(pieces: list[str]) -> str:
    """Wrapped text on one line. The table hyphenates a word that is wider than its column."""
    wrapped = "\n".join(filter(None, map(str.strip, pieces)))
    return " ".join(wrapped.replace("-\n", "").split())


def _from_xml(source: Source) -> list[_Catch2Result]:
    # The prolog is left out, and with it any entity that could blow up.
    root = _XML.search(source.prose)
    if not root:
        return []
    found: list[_Catch2Result] = []
    titles: list[str] = []

    def opened(tag: str, attributes: dict[str, str]) -> None:
        if tag in ("TestCase", "Section"):
            titles.append(attributes.get("name", ""))
        elif tag == "BenchmarkResults":
            found.append(_Catch2Result(" ".join(titles[:20]), attributes.get("name", "")))
        elif tag == "mean" and found:
            found[-1] = found[-1]._replace(mean=attributes.get("value", ""))
        elif tag == "failed" and found:
            found[-1] = found[-1]._replace(error=attributes.get("message", ""))

    parser = expat.ParserCreate()
    parser.StartElementHandler = opened
    parser.EndElementHandler = lambda tag: tag in ("TestCase", "Section") and titles.pop()
    body, closing, _ = source.prose[root.start() :].partition(f"</{root[1]}>")
    try:
        parser.Parse((body + closing).encode(errors="replace"), True)
    except expat.ExpatError as error:
        line = source.prose.count("\n", 0, root.start()) + error.lineno
        cause = f"not valid: {expat.ErrorString(error.code)}" if closing else "cut short"
        raise FormatError(f"the XML is {cause}", line) from None
    return found
