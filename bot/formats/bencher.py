"""Bencher Metric Format: an object by benchmark, holding measures (v0) or variants (v1)."""

from typing import Any

from bot.formats.reading import (
    Results,
    Source,
    as_fields,
    as_label,
    as_records,
    doubt_about,
    labelled,
    unit_of_name,
)
from bot.units import parse_unit

_BUILT_IN = {"latency": "ns", "throughput": "ops/s", "build-time": "s", "file-size": "B"}
_SPREADS = {"lower_value", "upper_value", "stddev", "std_dev", "stdev", "variance", "mad"}
_ASSUMED = (
    "Bencher's format has no units, so `latency` is assumed to be in ns."
    " Set `unit` in `rows:` to confirm or change that."
)
_MUTED = "-bencher-ignore"


def read(source: Source, results: Results) -> None:
    for document in source.documents:
        if not isinstance(document, dict) or not _is_bencher(document):
            continue
        results.begin()
        for key, held in document.items():
            name, muted = key.removesuffix(_MUTED), key.endswith(_MUTED)
            if isinstance(held, dict):
                _add(name, held, results, muted=muted)
            for variant in as_records(held):
                given = variant.get("parameters")
                ordered = sorted(given.items()) if isinstance(given, dict) else []
                full = labelled(name, {key: as_label(value) for key, value in ordered})
                _add(full, variant.get("measures"), results, muted=muted)


def _is_bencher(document: dict[str, Any]) -> bool:
    """Its keys are free, so it is known by its shape, which every benchmark must have."""
    held = document.values()
    if all(isinstance(each, dict) for each in held):
        metrics = [metric for measures in held for metric in measures.values()]
        shaped = all(isinstance(metric, dict) for metric in metrics)
        return shaped and any("value" in as_fields(metric) for metric in metrics)
    return all(isinstance(each, dict | list) for each in held) and any(
        "measures" in variant
        for each in held
        if isinstance(each, list)
        for variant in as_records(each[:1])
    )


def _add(name: str, measures: object, results: Results, *, muted: bool) -> None:
    for measure, held in measures.items() if isinstance(measures, dict) else ():
        slug = "-".join(measure.lower().split())
        measure = slug if slug in _BUILT_IN else measure
        unit = parse_unit(_BUILT_IN[slug]) if slug in _BUILT_IN else unit_of_name(measure)
        note = _ASSUMED if slug == "latency" else doubt_about(measure)
        if muted:
            unit = unit._replace(better=None)
        values = {key: value for key, value in as_fields(held).items() if key not in _SPREADS}
        if "value" in values or not values:
            results.add(name, measure, values.get("value"), unit, note=note)
        else:
            for key, value in values.items():
                results.add(name, f"{measure} {key}", value, unit, note=note)
