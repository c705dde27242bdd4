"""The JSON of `vllm bench serve`, `latency` and `throughput`."""

import re
from typing import Any

from bot.formats.reading import Results, Source, as_fields, as_label, as_number, as_text, labelled
from bot.units import parse_unit

_SERVE_RATES = {
    "request_throughput": "requests/s",
    "output_throughput": "tokens/s",
    "total_token_throughput": "tokens/s",
}
_OFFLINE_RATES = {"requests_per_second": "requests/s", "tokens_per_second": "tokens/s"}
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
    done, sent = as_number(document["completed"]), as_number(document.get("num_prompts"))
    if done is not None and sent is not None and done < sent:
        results.fail(name, f"only {done:.0f} of {sent:.0f} requests completed")
        return
    for key, value in document.items():
        if key in _SERVE_RATES:
            results.add(name, key, value, parse_unit(_SERVE_RATES[key]))
        elif latency := _LATENCY.fullmatch(key):
            results.add(name, latency[1], value, parse_unit("ms"))
