"""The traces that a benchmark or its server writes into `$BENCHBOT_TRACE`."""

import io
from pathlib import Path

from bot.demangle import demangle
from bot.measure.explain.tools import Clock, Site, damage_as_os_error
from bot.measure.places.wrapper import Wrapper
from bot.traces import torch_json
from bot.traces.files import events_in, find_traces
from bot.traces.json_files import unpacked
from bot.traces.trace import Trace, sum_up

NAME = "torch-profiler"


def wrap(site: Site) -> Wrapper | None:
    _folder(site).mkdir()
    return Wrapper(env={"BENCHBOT_TRACE": str(_folder(site))})


def begin(site: Site) -> None:
    """The client starts the server's profiler."""


def read(site: Site, seconds: float) -> Trace | None:
    clock = Clock(seconds)
    with damage_as_os_error():
        found = find_traces(_folder(site))
        files = {path: layout for path, layout in found.items() if layout is torch_json}
        trace = sum_up(events_in(files, clock.check), demangle)
        for path in files:
            clock.check()
            name = site.mask(str(path.relative_to(_folder(site)))).removesuffix(".gz")
            with unpacked(path) as file:
                site.keep(f"{name}.gz", io.TextIOWrapper(file, "utf-8", "replace"))  # type: ignore[type-var]
    return trace.with_names(site.mask) if trace.kernels else None


def _folder(site: Site) -> Path:
    return site.folder / "written"
