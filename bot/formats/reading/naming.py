"""Names for rows, metrics and GPUs, and what a name tells of its unit."""

import re
from collections.abc import Mapping
from functools import lru_cache

from bot.results import Machine
from bot.units import Unit, is_rate, parse_unit

_BRACKETED = re.compile(r"[(\[]([^()\[\]]+)[)\]]$")
_WORD_BREAK = re.compile(r"[\s_.:-]+|(?<=[a-z]{2})(?=[A-Z])")
# Not `m`, `s`, `min` or `bytes`: those are as often a dimension, a statistic or a parameter.
_TELLING = re.compile(
    r"[nuµμm]s|[num]?secs?|\w*seconds|[kmgtp]?flops|[kmgtp]ops|[kmg]bps|[fqr]ps|.+(/| per )[\w ]+",
    re.IGNORECASE,
)
_HIGHER = {"throughput", "bandwidth", "bw", "speedup"}
#: With one of these, a name's other words no longer tell which way is better.
_REVERSING = {
    "hiding",
    "hidden",
    "inverse",
    "reciprocal",
    "reduction",
    "improvement",
    "gain",
    "loss",
    "drop",
    "stall",
    "stalls",
}


def default_metric(unit: Unit) -> str:
    return "time" if unit.base == "s" else "value"


def labelled(name: str, parameters: Mapping[str, object]) -> str:
    """`name key=value …`, without the parameters that are empty."""
    parts = (f"{key}={value}" for key, value in parameters.items() if value)
    return " ".join([name, *parts]).strip()


@lru_cache(maxsize=4096)
def unit_of_name(name: str) -> Unit:
    """The unit that a counter's or column's name states: `TFLOPS`, `BW (GB/s)`, `latency_ms`."""
    if (bracketed := _BRACKETED.search(name)) and (unit := parse_unit(bracketed[1])).better:
        return unit
    words = _WORD_BREAK.split(name.strip())
    for ending in _endings(words):
        if _TELLING.fullmatch(ending[-100:]) and (unit := parse_unit(ending)).better:
            return unit
    lowered = set(map(str.lower, words))
    if ("/" in name or bracketed) and is_rate(name[-100:]):
        return Unit("", 1.0, "higher")
    lower, higher = "latency" in lowered, bool(lowered & _HIGHER)
    if lower == higher or lowered & _REVERSING:
        return Unit("", 1.0, None)
    return Unit("", 1.0, "lower" if lower else "higher")


def _endings(words: list[str]) -> list[str]:
    """Where a name may state its unit: `tokens per sec per gpu`, or `time per token ms`."""
    lowered = [word.lower() for word in words]
    if "per" not in lowered[:-1]:
        return words[-1:]
    quotient = " ".join(words[max(lowered.index("per") - 1, 0) :])
    if lowered[-2] == "per":
        return [quotient]
    return [quotient, words[-1]] if is_rate(quotient[-100:]) else words[-1:]


def without_unit(name: str) -> str:
    """`time (ms)` and `time_us` are both `time`. A name that is only a unit stays."""
    unit = unit_of_name(name)
    if (bracketed := _BRACKETED.search(name)) and parse_unit(bracketed[1]).better:
        return name[: bracketed.start()].rstrip(" _") or name
    last = _WORD_BREAK.split(name)[-1]
    # In `output_tokens/s`, the last word also says what is counted.
    if parse_unit(last) == unit and (unit.base == "s" or unit.scale != 1):
        return name.removesuffix(last).rstrip(" _.:-") or name
    return name


def gpu_machine(model: str = "", arch: str = "") -> Machine | None:
    """The machine that a file names: `AMD Instinct MI300X` is an `MI300X`."""
    instinct = re.search(r"(?<![A-Z])MI\d{2,3}[AX]?", model.upper())
    target = re.search(r"gfx[0-9a-f]+", arch.lower())
    if not (model or target):
        return None
    gpu = instinct[0] if instinct else printable(model[:200])
    return Machine(gpu=gpu or None, arch=target[0] if target else None, gpus=1)


def printable(text: str) -> str:
    """Text on one line, with no control character and no half of a surrogate pair."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " for char in text).strip()
