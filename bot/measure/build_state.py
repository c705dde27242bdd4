"""Which build a side's folder holds. It is on disk, since each measurement has a new container."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.codec import decode, encode
from bot.errors import InputError
from bot.measure.cache.archives import archive_of, pack, unpack
from bot.measure.folders import Folders, empty
from bot.results import Failure

_FILE = "built.json"


@dataclass(frozen=True)
class BuildState:
    #: An id for each suite that shares the build.
    builds: list[str]
    failure: Failure | None = None

    @classmethod
    def read(cls, folders: Folders) -> "BuildState | None":
        with suppress(OSError, InputError):
            return decode(cls, (folders.root / _FILE).read_bytes(), _FILE)
        return None

    @staticmethod
    def forget(folders: Folders) -> None:
        (folders.root / _FILE).unlink(missing_ok=True)

    def write(self, folders: Folders) -> None:
        with suppress(OSError):  # on a full disk, the build is made again if it is wanted again
            (folders.root / _FILE).write_bytes(encode(self))


def set_aside(folders: Folders, state: BuildState, place: Path) -> None:
    """Save a build that the next one in the same folder may overwrite."""
    first, *others = (_archive(folders, build, place) for build in dict.fromkeys(state.builds))
    if not first.exists():
        with suppress(OSError):
            pack(folders.root, first)
            for other in others:
                os.link(first, other)


def bring_back(folders: Folders, build: str, place: Path) -> BuildState | None:
    archive = _archive(folders, build, place)
    if not archive.exists():
        return None
    empty(folders.root)
    if not unpack(archive, folders.root):
        raise OSError(f"{archive} could not be unpacked; the disk may be full")
    return BuildState.read(folders)


def _archive(folders: Folders, build: str, place: Path) -> Path:
    return archive_of(place, f"{folders.root.name}-{build}")
