"""The lines in which a library names its GPU, apart from any results."""

import re
from dataclasses import replace

from bot.formats.reading import gpu_machine
from bot.results import Machine

#: A substring that is checked first, and the regex for the line.
_BANNERS = {
    "Device ID ": r"Device ID \d+ : (?P<model>.*?) ?(?P<arch>gfx\w+)",  # rocBLAS, hipBLASLt
    ", VMM: ": r"Device \d+: (?P<model>[^,\n]+), (?P<arch>gfx\w+)?.*, VMM: ",  # ggml
}


def completed(stated: Machine | None, *texts: str) -> Machine | None:
    """The machine from the results, with missing details filled in from a banner."""
    named = _named_in(texts)
    if not (stated and named):
        return stated or named
    if stated.gpu and named.gpu and stated.gpu != named.gpu:
        return stated
    return replace(stated, gpu=stated.gpu or named.gpu, arch=stated.arch or named.arch)


def _named_in(texts: tuple[str, ...]) -> Machine | None:
    for text in texts:
        for words, pattern in _BANNERS.items():
            if words in text and (found := re.search(pattern, text)):
                return gpu_machine(found["model"], found["arch"] or "")
    return None
