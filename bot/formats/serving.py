"""The JSON of vLLM's and SGLang's benchmarks. SGLang's is a fork of vLLM's, with other keys."""

import math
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
from bot.results import Count
from bot.units import Unit, parse_unit

#: Some versions of vLLM end the key of the goodput with a colon.
_RATE = re.compile(r"(\w+_(?:throughput|goodput)|(?:requests|tokens)_per_second):?")
#: A fork may add a rate of something else, like `image_throughput`.
_OF_TOKENS = re.compile(r"token|input|output|total|overall|prefill|decode|gen_")
_MILLISECONDS = re.compile(r"((?:mean|median|p[\d.]+)_\w+)_ms")
_SECONDS = re.compile(r"(?:(?:prefill|median_decode|total)_)?latency|last_ttft")
#: The server's rate in its last logging interval, which may lie anywhere in the run.
_SNAPSHOT = "last_gen_throughput"
#: Seconds of audio transcribed in a second. vLLM writes 0 for a load without audio.
_OF_AUDIO = "rtfx"
_BETWEEN_TOKENS = re.compile(r"_(?:tpot|itl)_ms$")
_OF_OUTPUT = re.compile(r"output_throughput|_(?:ttft|tpot|itl)_ms$")
#: The counts of work, and whether each is exact. With sampling, the length of answers varies.
_WORK = {
    "completed": True,
    "successful_requests": True,
    "num_requests": True,
    "total_input_tokens": False,
    "total_output_tokens": False,
    "total_output_tokens_retokenized": False,
    "total_num_tokens": False,
}
#: The text differs at each launch, and splits into more or fewer tokens than the server made.
#: But only this count shows short answers when `total_output_tokens` is the requested number.
_SLACK = {"total_output_tokens_retokenized": 0.25}
#: What a sweep may vary.
_LOAD = re.compile(
    r"backend|endpoint_type|label|tag|model_id|dataset_name|burstiness|best_of|dtype|quantization"
    r"|run_name|tp|pp|dp|ep|(?!accept)\w*_(?:len|size|ratio)"
)

_Document = dict[str, Any]


def read(source: Source, results: Results) -> None:
    for place, document in enumerate(each for _, some in source.listed for each in _runs(some)):
        keys = document.keys()
        if "completed" in keys and {"request_throughput", "output_throughput"} & keys:
            _add_serve(document, results)
        elif {"batch_size", "input_len"} <= keys and (
            "prefill_latency" in keys or {"latency", "overall_throughput"} <= keys
        ):
            name = _named("batch", document, "batch_size", "input_len", "output_len")
            results.begin(tags=_load(document))
            _add(name, document, results)
        # These state no parameters, so two of them in one output are not known to be repeats.
        elif "avg_latency" in keys and {"latencies", "percentiles"} & keys:
            _add_latency(results.distinct("latency", place), document, results)
        elif keys >= {"requests_per_second", "tokens_per_second"} or (
            keys >= {"successful_requests", "request_throughput"}
        ):
            _add(results.distinct("throughput", place), document, results)


def _runs(listed: list[_Document]) -> list[_Document]:
    """Look only at the first entries, so that a long unrelated list is skipped quickly."""
    keys = {key for each in listed[:3] for key in each}
    return listed if "avg_latency" in keys or any(map(_RATE.match, keys)) else []


def _add_serve(document: _Document, results: Results) -> None:
    model = as_text(document.get("model_id")).rstrip("/").rpartition("/")[2]
    name = _named(f"serve {model}", document, "num_prompts", "request_rate", "max_concurrency")
    results.begin(tags=_load(document), settings=("num_prompts",))
    _add(name, document, results)


def _add_latency(name: str, document: _Document, results: Results) -> None:
    """The median, and the mean and the tail, which show a slowdown of some iterations."""
    percentiles, seconds = as_fields(document.get("percentiles")), parse_unit("s")
    results.add_time(name, percentiles.get("50", document["avg_latency"]), seconds)
    if "50" in percentiles:
        results.add(name, "mean_latency", document["avg_latency"], seconds)
    for percent, time in percentiles.items():
        if (as_number(percent) or 0) > 50:
            results.add(name, f"p{percent}_latency", time, seconds)


def _named(name: str, document: _Document, *keys: str) -> str:
    return labelled(name.strip(), {key: as_label(document.get(key)) for key in keys})


def _load(document: _Document) -> dict[str, str]:
    return as_labels({key: document[key] for key in document if _LOAD.fullmatch(key)})


def _add(name: str, document: _Document, results: Results) -> None:
    numbers = ((key, as_number(document.get(key))) for key in _WORK)
    counts = {key: count for key, count in numbers if count is not None and math.isfinite(count)}
    if reason := _failure(document, counts):
        results.fail(name, reason)
        return
    slack = _SLACK if "total_output_tokens" in counts else {}
    work = {key: Count(n, n, _WORK[key], slack.get(key, 0.0)) for key, n in counts.items()}
    for key, value in document.items():
        if (found := _metric(key)) and not _is_unmeasured(key, document, counts):
            results.add(name, found[0], value, found[1], work=work)


def _is_unmeasured(key: str, document: _Document, counts: dict[str, float]) -> bool:
    """Whether the tool writes this key, though such a run has nothing to put in it."""
    value = document[key]
    if "goodput" in key:
        return value in (None, -1)
    if key == _OF_AUDIO:
        return not value
    if _makes_no_text(document):
        return bool(_OF_OUTPUT.search(key))
    if not _BETWEEN_TOKENS.search(key):
        return False
    # Without streaming all tokens come at once, and one token has no time to the next.
    first, last = (as_number(document.get(f"mean_{k}_ms")) for k in ("ttft", "e2e_latency"))
    if document.get("mean_itl_ms") == 0 and first and last and first > 0.99 * last:
        return True
    return not value and counts.get("total_output_tokens", math.inf) <= counts.get("completed", 0)


def _makes_no_text(document: _Document) -> bool:
    return "embedding" in as_text(document.get("backend"))


def _metric(key: str) -> tuple[str, Unit] | None:
    if key == _SNAPSHOT:
        return None
    if key == _OF_AUDIO:
        return key, Unit("", 1.0, "higher")
    if rate := _RATE.fullmatch(key):
        if key.startswith("request"):
            return rate[1], parse_unit("requests/s")
        return rate[1], parse_unit("tokens/s") if _OF_TOKENS.search(key) else Unit(
            "", 1.0, "higher"
        )
    if latency := _MILLISECONDS.fullmatch(key):
        return latency[1], parse_unit("ms")
    return (key, parse_unit("s")) if _SECONDS.fullmatch(key) else None


def _failure(document: _Document, counts: dict[str, float]) -> str | None:
    done, sent = counts.get("completed"), as_number(document.get("num_prompts"))
    if done is not None and sent is not None and done < sent:
        return f"only {done:.0f} of {sent:.0f} requests completed"
    errors = document.get("errors")
    listed = sum(map(bool, errors)) if isinstance(errors, list) else 0
    if failed := as_number(document.get("failed")) or listed:
        return f"{failed:.0f} of its requests failed"
    if done == 0:
        return "no request completed"
    # SGLang counts the tokens that it asked for, and then those in the text that came.
    for key in "total_output_tokens_retokenized", "total_output_tokens":
        if counts.get(key) == 0 and not _makes_no_text(document):
            return f"no text came back: {key} is 0"
    return None
