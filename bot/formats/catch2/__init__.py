"""Catch2's benchmarks, from the console or the XML reporter."""

from bot.formats.catch2 import console, xml_report
from bot.formats.reading import Results, Source
from bot.units import parse_unit


def read(source: Source, results: Results) -> None:
    found = [*xml_report.benchmarks(source), *console.benchmarks(source)]
    for place, each in enumerate(found):
        name = each.name if each.title in ("", each.name) else f"{each.title}/{each.name}"
        name = results.distinct(name, place)
        if each.error is None:
            results.add_time(name, each.mean, parse_unit(each.unit), cure="use --reporter xml")
        else:
            results.fail(name, each.error or "it failed")
