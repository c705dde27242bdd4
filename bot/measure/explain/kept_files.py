"""The files that are kept from each side: a benchmark's `artifacts`, and its traces."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.job import SideName
from bot.measure.folders import remove
from bot.measure.result_files import Stamp, files_in, matches, stamp_of
from bot.measure.shell import file_name
from bot.report.text import counted
from bot.results import Target

#: In a workspace, in `--output` and in a job's artifact.
FOLDER = "artifacts"
#: For each side of a job.
MAX_BYTES = 256 << 20
MAX_FILES = 1000

#: Takes files, each with its new name.
Keep = Callable[[Mapping[Path, Path]], None]
#: A side and a benchmark, and a folder within that.
_Place = tuple[SideName, Target, str]


class KeptFiles:
    """Copies them into `root`, from where `hand_over` takes them."""

    def __init__(self, root: Path) -> None:
        self._folder = root / FOLDER
        self._sizes: dict[_Place, list[int]] = {}
        self._warnings: dict[_Place, str] = {}

    @property
    def warnings(self) -> list[str]:
        return list(self._warnings.values())

    def keep(
        self, side: SideName, target: Target, files: Mapping[Path, Path], within: str = ""
    ) -> None:
        """In place of what was kept there before. `files` has each one's new name."""
        place, problems = (side, target, within), []
        folder = self._folder / side / file_name(".".join(filter(None, target))) / within
        remove(folder)
        own = self._sizes[place] = list[int]()
        taken = [size for key, sizes in self._sizes.items() if key[0] == side for size in sizes]
        room, slots = MAX_BYTES - sum(taken), MAX_FILES - len(taken)
        for path, name in files.items():
            try:
                size = path.stat().st_size
                if size > room or len(own) >= slots:
                    raise OSError(f"a side may keep {MAX_BYTES >> 20} MiB in {MAX_FILES:,} files")
                (folder / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(path, folder / name)
                own.append(size)
                room -= size
            except OSError as error:
                problems.append(f"{_as_text(name)}: {error.strerror or error}")
        self._warnings.pop(place, None)
        if problems:
            lost = f"{counted(len(problems), 'file')} of {target.title} on {side}"
            self._warnings[place] = f"{lost} could not be kept. {problems[0]}."


class LaunchFiles:
    """One benchmark's `artifacts` on one side."""

    def __init__(self, checkout: Path, globs: Sequence[str], keep: Keep) -> None:
        self._checkout, self._globs, self._keep = checkout, globs, keep
        self._at_first: dict[Path, Stamp] | None = None
        self._last: dict[Path, Stamp] = {}

    @contextmanager
    def of_one_launch(self) -> Iterator[None]:
        """Any launch may be the last, and its result files are gone soon after.

        Where it writes nothing that a glob matches, the glob stands for what the build left.
        """
        before = {path: stamp for glob in self._globs for path, stamp in self._stamps(glob).items()}
        built = self._at_first = before if self._at_first is None else self._at_first
        yield
        chosen: dict[Path, Stamp] = {}
        for found in map(self._stamps, self._globs):
            written = {path: stamp for path, stamp in found.items() if before.get(path) != stamp}
            chosen |= written or {p: stamp for p, stamp in found.items() if built.get(p) == stamp}
        if chosen != self._last:
            self._last = chosen
            self._keep({path: self._name(path) for path in chosen})

    def _stamps(self, glob: str) -> dict[Path, Stamp]:
        stamps: dict[Path, Stamp] = {}
        for match in matches(self._checkout, glob).values():
            with suppress(OSError):
                stamps |= {path: stamp_of(path) for path in files_in(match)}
        return stamps

    def _name(self, path: Path) -> Path:
        """From the checkout, or else from the side's folder, which has HOME and TMPDIR."""
        whole = path.parent.resolve() / path.name
        tops = self._checkout.resolve(), self._checkout.resolve().parent, Path("/")
        return next(whole.relative_to(top) for top in tops if whole.is_relative_to(top))


def hand_over(folders: Iterable[tuple[Path, Path]]) -> None:
    """Move each source's files to its target, up to the limits of two sides for them all.

    A pull request's code could write in a source, and an upload would follow a link to any file of
    the host. It would also fail as a whole over one name that Windows does not allow.
    """
    room, slots = 2 * MAX_BYTES, 2 * MAX_FILES
    for source, target in folders:
        for path in _plain_files(source):
            name = re.sub(r'[":<>|*?\\\x00-\x1f]', "_", _as_text(path.relative_to(source)))
            with suppress(OSError):  # no file is worth the measurement
                if slots and (size := path.stat().st_size) <= room:
                    (target / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(path, target / name)
                    room, slots = room - size, slots - 1
        remove(source)


def _plain_files(folder: Path) -> Iterator[Path]:
    pending = [] if folder.is_symlink() else [folder]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
            pending += (Path(each) for each in entries if each.is_dir(follow_symlinks=False))
            yield from (Path(each) for each in entries if each.is_file(follow_symlinks=False))


def _as_text(path: Path) -> str:
    return os.fsencode(path).decode(errors="replace")
