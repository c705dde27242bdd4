"""Finding the files of any tracer, and reading each with its own module."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Protocol

from bot.traces import rocprof, rocprof_json, torch_json
from bot.traces.events import Events, Progress
from bot.traces.limits import MAX_FILES, TraceError


class Layout(Protocol):
    """A module that reads one tracer's files. Both functions raise TraceError and OSError."""

    def recognises(self, path: Path) -> bool: ...
    def read(self, path: Path, on_progress: Progress) -> Events: ...


_LAYOUTS: tuple[Layout, ...] = rocprof, torch_json, rocprof_json
#: rocprofv3 can write one process in several formats, to files that differ only in these endings.
_FORMAT_ENDING = re.compile(r"(?<=_)(kernel_trace\.csv|results\.(db|json))$")


def find_traces(path: Path) -> dict[Path, Layout]:
    """The file itself, or those in the folder. Other files and second formats are passed over."""
    found: dict[str, tuple[Path, Layout]] = {}
    for each in sorted(path.rglob("*")) if path.is_dir() else [path]:
        try:
            fitting = (layout for layout in _LAYOUTS if each.is_file() and layout.recognises(each))
            if layout := next(fitting, None):
                found.setdefault(_FORMAT_ENDING.sub("", str(each)), (each, layout))
        except TraceError as error:
            raise TraceError(f"{each.name}: {error}") from None
        if len(found) > MAX_FILES:
            raise TraceError(f"it has more than the limit of {MAX_FILES} files")
    return dict(found.values())


def events_in(
    files: Mapping[Path, Layout], on_progress: Progress = lambda: None
) -> Iterator[Events]:
    for path, layout in files.items():
        try:
            yield layout.read(path, on_progress)
        except TraceError as error:
            raise TraceError(f"{path.name}: {error}") from None
