"""The JSON of `vllm bench serve`, `latency` and `throughput`, and of SGLang's serving."""

import re
from typing import Any

from bot.formats.reading import (
    Results,
    Source,
    as_fields,
    as_label,
    as_labels,
    as_number,
    as_text,
    labelled,
)
from bot.units import parse_unit

_SERVE_RATES = {
    "request_throughput": "requests/s",
    "output_throughput": "tokens/s",
    "total_token_throughput": "tokens/s",
}
_OFFLINE_RATES = {"requests_per_second": "requests/s", "tokens_per_second": "tokens/s"}
#: The settings that a sweep may vary. SGLang's benchmark writes the same layout, and more of them.
_LOAD = re.compile(
    r"backend|endpoint_type|label|tag|model_id|dataset_name|burstiness|best_of|dtype|quantization"
    r"|tp|pp|dp|ep|(?!accept)\w*_(?:len|size|ratio)"
)
_LATENCY = re.compile(r"((?:mean|median|p[\d.]+)_(?:ttft|tpot|itl|e2el))_ms")


def read(source: Source, results: Results) -> None:
    for place, document in enumerate(source.objects):
        if {"request_throughput", "completed"} <= document.keys():
            _add_serve(document, results)
        # These two state no parameters, so two of them in one output are not known to be repeats.
        elif "avg_latency" in document and {"latencies", "percentiles"} & document.keys():
            time = as_fields(document.get("percentiles")).get("50", document["avg_latency"])
            results.add_time(results.distinct("latency", place), time, parse_unit("s"))
        elif _OFFLINE_RATES.keys() <= document.keys():
            name = results.distinct("throughput", place)
            for metric, unit in _OFFLINE_RATES.items():
                results.add(name, metric, document[metric], parse_unit(unit))


def _add_serve(document: dict[str, Any], results: Results) -> None:
    model = as_text(document.get("model_id")).rstrip("/").rpartition("/")[2]
    keys = ("num_prompts", "request_rate", "max_concurrency")
    name = labelled(f"serve {model}".strip(), {key: as_label(document.get(key)) for key in keys})
    results.begin(tags=as_labels({key: document[key] for key in document if _LOAD.fullmatch(key)}))
    done, sent = as_number(document["completed"]), as_number(document.get("num_prompts"))
    if done is not None and sent is not None and done < sent:
        results.fail(name, f"only {done:.0f} of {sent:.0f} requests completed")
        return
    errors = document.get("errors")
    failed = as_number(document.get("failed")) or sum(
        map(bool, errors if isinstance(errors, list) else ())
    )
    if failed or done == 0:
        results.fail(
            name, f"{failed:.0f} of its requests failed" if failed else "no request completed"
        )
        return
    for key, value in document.items():
        if key in _SERVE_RATES:
            results.add(name, key, value, parse_unit(_SERVE_RATES[key]))
        elif latency := _LATENCY.fullmatch(key):
            results.add(name, latency[1], value, parse_unit("ms"))
