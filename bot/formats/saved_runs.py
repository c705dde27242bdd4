"""The runs that unified-runtime's benchmark scripts save, in every layout since July 2024."""

import json
from typing import Any

from bot.formats.reading import (
    FormatError,
    Results,
    Source,
    as_fields,
    as_flag,
    as_records,
    as_text,
    default_metric,
)
from bot.formats.reading.documents import decode
from bot.units import parse_unit


def read(source: Source, results: Results) -> None:
    for document in source.documents:
        if isinstance(document, list):
            # The first layout: a list of results, each encoded by itself.
            run = {"results": [_decoded(each) for each in document if isinstance(each, str)]}
        else:
            run = as_fields(_decoded(document) if isinstance(document, str) else document)
        if run.get("results") == [] and "git_hash" in run:
            source.hint("this saved run has no results")
        saved = [each for each in as_records(run.get("results")) if "label" in each]
        if any("lower_is_better" in each for each in saved):
            results.begin(tags={"run": as_text(run.get("name"))})
            for result in saved:
                results.separate()
                _add(result, results)
            gpus = as_fields(run.get("platform")).get("gpu_info")
            if isinstance(gpus, list):
                results.name_gpu(", ".join(map(as_text, gpus)))


def _decoded(text: str) -> object:
    try:
        return decode(text)[0]
    except json.JSONDecodeError as error:
        if '"label"' in text:
            raise FormatError(f"the saved run in this string is not JSON: {error.msg}") from None
        return None


def _add(result: dict[str, Any], results: Results) -> None:
    name = as_text(result["label"])
    if not as_flag(result.get("passed", True)):
        results.fail(name, "it did not pass")
        return
    unit = parse_unit(as_text(result.get("unit")))
    # Lower is the scripts' default, and bandwidths were saved with it by mistake.
    if unit.better != "higher" and "lower_is_better" in result:
        unit = unit._replace(better="lower" if as_flag(result["lower_is_better"]) else "higher")
    results.add(name, default_metric(unit), result.get("value"), unit)
