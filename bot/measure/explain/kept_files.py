"""The files that are kept from each side: a benchmark's `artifacts`, and its traces."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from bot.measure.output import Output
from bot.measure.places.files import File
from bot.measure.places.place import Place
from bot.results import SideName, Target
from bot.text import counted, file_name

#: In `--output` and in a job's artifact.
FOLDER = "artifacts"
#: For each side of a job.
MAX_BYTES = 256 << 20
MAX_FILES = 1000

#: A side and a benchmark, and a folder within that.
_Owner = tuple[SideName, Target, str]


class KeptFiles:
    def __init__(self, output: Output) -> None:
        self._output = output
        self._sizes: dict[_Owner, dict[Path, int]] = {}
        self._warnings: dict[_Owner, str] = {}

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings.values())

    def keep(
        self,
        side: SideName,
        place: Place,
        target: Target,
        files: Mapping[File, Path],
        within: str = "",
    ) -> None:
        """Replaces what was kept there before. `files` has each one's new name."""
        owner, problems = (side, target, within), []
        folder = Path(FOLDER, side, file_name(".".join(filter(None, target))), within)
        for earlier in self._sizes.pop(owner, {}):
            earlier.unlink(missing_ok=True)
        taken = [n for key, each in self._sizes.items() if key[0] == side for n in each.values()]
        room, slots = MAX_BYTES - sum(taken), MAX_FILES - len(taken)
        own = self._sizes[owner] = dict[Path, int]()
        for file, name in files.items():
            try:
                if not 0 <= file.size <= room or len(own) >= slots:
                    raise OSError(f"a side may keep {MAX_BYTES >> 20} MiB in {MAX_FILES:,} files")
                path = self._output.file(folder / _harmless(name))
                own[path] = file.size
                room -= file.size
                place.fetch(file.path, path, file.size)
            except OSError as error:
                problems.append(f"{_harmless(name)}: {error.strerror or error}")
        self._warnings.pop(owner, None)
        if problems:
            lost = f"{counted(len(problems), 'file')} of {target.title} on {side}"
            self._warnings[owner] = f"{lost} could not be kept. {problems[0]}."


def hand_over(folders: Iterable[tuple[Path, Path]]) -> None:
    """Move each source's files to its target, up to the limits of two sides for them all."""
    room, slots = 2 * MAX_BYTES, 2 * MAX_FILES
    for source, target in folders:
        for path in sorted(filter(Path.is_file, source.rglob("*"))):
            with suppress(OSError):  # losing a file must not fail the measurement
                if slots and (size := path.stat().st_size) <= room:
                    moved = target / path.relative_to(source)
                    moved.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(path, moved)
                    room, slots = room - size, slots - 1


def _harmless(name: Path) -> Path:
    """Without `..`, and without characters that Windows refuses, which would fail the upload."""
    parts = (os.fsencode(p).decode(errors="replace") for p in name.parts if p.strip("/."))
    return Path(*(re.sub(r'[":<>|*?\\\x00-\x1f]', "_", part) for part in parts))
