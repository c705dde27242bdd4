"""What one job may use of the store: the builds that it reads and keeps, and compiler caches."""

import os
import tempfile
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event

import msgspec

from bot.job import MAIN
from bot.measure.cache.archives import pack, unpack
from bot.measure.cache.inputs import Inputs
from bot.measure.cache.store import Store
from bot.measure.trees import empty, remove, top_up

_BUILD, _HOME, _INPUTS = ".tar.zst", ".jit.tar.zst", ".inputs"


@dataclass(frozen=True)
class Kept:
    """A build in the store."""

    archive: Path
    inputs: Inputs
    #: Archives of its HOME after launches, which holds what they compiled. The best first.
    homes: list[Path]

    def restore(self, root: Path, home: Path, stop: Event | None = None) -> bool:
        """False if it is damaged, or on `stop`."""
        empty(root)
        if not unpack(self.archive, root, stop):
            return False
        for archive in self.homes:
            with tempfile.TemporaryDirectory(dir=root) as temporary:
                if unpack(archive, Path(temporary), stop):
                    remove(home)
                    Path(temporary, home.name).rename(home)
                    break
        for file in (self.archive, _beside(self.archive, _INPUTS), *self.homes):
            with suppress(OSError):
                os.utime(file)
        return True


class JobStore:
    """Its methods raise OSError where the store cannot be used. A build has its folder's name."""

    def __init__(self, store: Store, origin: str, scope: str, scratch: Path | None) -> None:
        """With `scratch`, the job is a pull request's, and base's compiler cache lies there."""
        self.store = store
        #: An input of every build. It stands for all that cannot be seen, such as a download.
        self.last_scheduled_run = store.last_scheduled_run(origin)
        self._own, self._mains = store.kept(origin, scope), store.kept(origin, MAIN)
        self._bases = scratch and scratch / "compilers"
        for folder in (self._own / "builds", self._mains / "builds", *self.compilers("head")):
            folder.mkdir(parents=True, exist_ok=True)
        self._own.touch()

    def compilers(self, side: str) -> list[Path]:
        """The side's compiler cache, and then those that it copies from and cannot write.

        A pull request's base never gets an object that head could have made.
        """
        folders = self._own / "compilers", self._bases, self._mains / "compilers"
        return list(dict.fromkeys(filter(None, folders[bool(self._bases) and side == "base" :])))

    def claim(self, name: str) -> AbstractContextManager[Path]:
        return self.store.claim(name, lambda slot: any(map(Path.exists, self._files(slot, _BUILD))))

    def find(self, name: str, workload: str) -> list[Kept]:
        """The job's own first, and then the default branch's."""
        found = []
        for archive in filter(Path.exists, self._files(name, _BUILD)):
            with suppress(OSError, msgspec.DecodeError):
                inputs = _read(_beside(archive, _INPUTS))
                homes = self._files(f"{name}-{inputs.token}-{workload}", _HOME)
                found.append(Kept(archive, inputs, list(filter(Path.exists, homes))))
        return found

    def keep(self, root: Path, inputs: Inputs, *, for_main: bool) -> None:
        scope = self._mains if for_main else self._own
        archive = scope / "builds" / f"{root.name}{_BUILD}"
        # Delete the inputs first and write them last, so a half-saved build is never used.
        for stale in (self._own / "builds", archive.parent):
            (stale / f"{root.name}{_INPUTS}").unlink(missing_ok=True)
        pack(root, archive)
        _write(_beside(archive, _INPUTS), inputs)
        if for_main and self._bases:
            top_up(self._bases, self._mains / "compilers")

    def amend(self, name: str, inputs: Inputs) -> None:
        """Replace the record of a build's inputs, if that build is the job's own."""
        file = self._own / "builds" / f"{name}{_INPUTS}"
        with suppress(FileNotFoundError, msgspec.DecodeError):
            if _read(file).token == inputs.token:
                _write(file, inputs)

    def keep_home(self, root: Path, home: Path, inputs: Inputs, workload: str) -> None:
        """What launches compiled depends on the workload. Nothing else of theirs is kept."""
        pack(
            root,
            self._own / "builds" / f"{root.name}-{inputs.token}-{workload}{_HOME}",
            [home.name],
        )

    def _files(self, name: str, suffix: str) -> list[Path]:
        return [
            scope / "builds" / f"{name}{suffix}"
            for scope in dict.fromkeys((self._own, self._mains))
        ]


def _beside(archive: Path, suffix: str) -> Path:
    return archive.with_name(archive.name.removesuffix(_BUILD) + suffix)


def _read(file: Path) -> Inputs:
    data = file.read_bytes()
    return msgspec.msgpack.decode(data, type=Inputs, dec_hook=lambda _, n: Path(os.fsdecode(n)))


def _write(file: Path, inputs: Inputs) -> None:
    """Not atomic: a truncated file fails to parse, and then counts as missing."""
    file.write_bytes(msgspec.msgpack.encode(inputs, enc_hook=os.fsencode))
