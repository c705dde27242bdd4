"""The names that `gpu` in the config may have."""

from collections.abc import Iterator, Sequence
from difflib import get_close_matches

from bot.config import Config
from bot.config.rows import glob_matches
from bot.devices.amd.chips import CHIPS, TARGETS, chip_named
from bot.devices.nvidia.chips import ARCHES
from bot.results import Machine

#: The target of each known model.
MODELS = {chip.model: chip.arch for chip in CHIPS} | ARCHES


def model_named(name: str) -> str | None:
    """Also by a full name, such as `AMD Instinct MI300X OAM` or `NVIDIA H100 PCIe`."""
    if chip := chip_named(name):
        return chip.model
    typed = {each.lower() for each in Machine(gpu=name).gpu_names}
    return next((model for model in ARCHES if model.lower() in typed), None)


def unknown_gpus(config: Config, machines: Sequence[Machine]) -> Iterator[str]:
    """A warning for each `gpu` that fits neither a known chip nor one of `machines`.

    It is no error, since a chip may be new.
    """
    names = [name for each in machines for name in each.gpu_names]
    names += [*MODELS, *TARGETS, *ARCHES.values()]
    for section, entries in ("budgets", config.budgets), ("rows", config.rows):
        for glob in dict.fromkeys(each.gpu for each in entries if each.gpu):
            if not any(glob_matches(glob.lower(), name.lower()) for name in names):
                yield (
                    f"In {section}, gpu {glob!r} fits no known GPU and none that is here, so it "
                    f"selects nothing; the nearest are {', '.join(_nearest(glob, names))}"
                )


def _nearest(glob: str, names: list[str]) -> list[str]:
    """Several, since chips' names differ in one character: MI30X is as near to three."""
    spelt = {name.lower(): name for name in names}
    typed = (model_named(glob) or glob).lower()
    return [spelt[name] for name in get_close_matches(typed, spelt, n=3, cutoff=0)]
