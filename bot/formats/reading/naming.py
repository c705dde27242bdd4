"""Names for rows, metrics and GPUs."""

import re
from collections.abc import Mapping

from bot.results import Machine
from bot.units import Unit

#: Python prints an object with its address, which no two processes share.
_ADDRESS = re.compile(r" at 0x[0-9a-fA-F]{4,16}(?=>)")
#: What the driver calls a GPU that it has no name for.
_NAMELESS = "AMD Radeon Graphics"


def default_metric(unit: Unit) -> str:
    return "time" if unit.base == "s" else "value"


def labelled(name: str, parameters: Mapping[str, object]) -> str:
    """`name key=value …`, without the parameters that are empty."""
    parts = (f"{key}={value}" for key, value in parameters.items() if value)
    return " ".join([name, *parts]).strip()


def without_addresses(name: str) -> str:
    return _ADDRESS.sub("", name)


def gpu_machine(model: str = "", arch: str = "") -> Machine | None:
    """The machine that a file names: `AMD Instinct MI300X` is an `MI300X`."""
    model = "" if set(model.split(", ")) == {_NAMELESS} else model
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
