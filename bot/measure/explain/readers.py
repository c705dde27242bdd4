"""Reading a side's kernels and traces. They can take gigabytes, so this runs inside its place."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from bot.demangle import demangle
from bot.kernels.inventory import FileStamp, Inventory, take_inventory
from bot.kernels.limits import DamageError
from bot.kernels.traces import Trace, read_trace


class _OutOfTimeError(Exception):
    pass


def read_kernels(
    paths: Sequence[Path], root: Path, chip: str | None, seen: set[FileStamp], seconds: float
) -> tuple[Inventory, set[FileStamp]] | None:
    """The kernels in files that `seen` lacks, and all files seen now. None after `seconds`."""
    try:
        check = _time_limit(seconds)
        return take_inventory(paths, root, demangle, chip=chip, seen=seen, on_progress=check), seen
    except _OutOfTimeError:
        return None


def read_kernel_trace(folder: Path, seconds: float) -> Trace | str | None:
    """The trace, or how it is damaged. None after `seconds`."""
    try:
        return read_trace(folder, _time_limit(seconds))
    except DamageError as error:
        return str(error)
    except _OutOfTimeError:
        return None


def _time_limit(seconds: float) -> Callable[[], None]:
    end = time.monotonic() + seconds

    def check() -> None:
        if time.monotonic() > end:
            raise _OutOfTimeError

    return check
