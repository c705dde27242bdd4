"""Reading a side's kernels. They can take gigabytes, so this runs inside its place."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

from bot.demangle import demangle
from bot.kernels.inventory import FileStamp, Inventory, take_inventory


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


def _time_limit(seconds: float) -> Callable[[], None]:
    end = time.monotonic() + seconds

    def check() -> None:
        if time.monotonic() > end:
            raise _OutOfTimeError

    return check
