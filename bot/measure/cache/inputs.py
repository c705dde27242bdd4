"""What a build read besides its checkout, and whether that is still the same.

The functions that look at files are called inside the side's place.
"""

import hashlib
import os
import re
import stat
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from bot.measure import trees
from bot.measure.places.files import read

#: A set-up may write the same file anew on every run, so up to this size the content counts.
_HASHED_BYTES = 4 << 20
#: Code for a GPU, and compiled models.
COMPILED = (".hsaco", ".co", ".cubin", ".fatbin", ".ptx", ".spv", ".vmfb", ".mxr")
_CODE = re.compile(
    r"\.(a|o|bc|so(\.[\d.]+)?|py|sh|cmake|pc|c|cc|cpp|cxx|cu|hip|h|hh|hpp|hxx|cuh|inc|inl)$"
)
#: No launch loads these.
_INTERMEDIATE = (".a", ".o", ".cmake", ".pc")
#: uv never changes a package that it has unpacked here, and links or copies it to the side.
_UV_ARCHIVE = "archive-v0"
_SKIPPED = ("__pycache__", ".git")


class Source(NamedTuple):
    #: None is `$BENCHBOT_SHARED`, whose path differs between a pull request and main.
    path: Path | None
    #: What counts of a folder. `listed`: its own programs, libraries and headers. `packages`: what
    #: Python's installers have recorded there. `all`: every file, at any depth.
    kind: Literal["listed", "packages", "all"]
    #: How many entries are looked at, those nearest to the top first. None is all.
    most: int | None = None

    @property
    def is_system(self) -> bool:
        return self.kind != "all"


class Shared(NamedTuple):
    """`$BENCHBOT_SHARED`, and the files in it that this job's set-ups have written."""

    folder: Path
    set_up: Set[bytes]


class Seen(NamedTuple):
    source: Source
    digest: str
    #: The files in it that the job itself wrote, such as a log. They are outputs, and do not count.
    written: list[bytes]


@dataclass(frozen=True)
class Inputs:
    #: Digests, since the values may be secret.
    variables: dict[str, str]
    seen: list[Seen]
    #: Tells this build from another of the same name.
    token: str
    #: A program or a part of the system that changed during the build.
    unsteady: Path | None = None
    #: The data files that it wrote outside its folder, each with a digest.
    left: dict[bytes, str] = field(default_factory=dict)


class _Entry(NamedTuple):
    name: bytes
    stamp: object
    #: When its content was last written, and when anything about it last changed.
    written: int
    changed: int
    is_program: bool


def digests(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name.encode(errors="replace").decode(): _digest(value) for name, value in variables.items()
    }


def changed_variable(then: Mapping[str, str], now: Mapping[str, str]) -> str:
    return f"{min(name for name, _ in then.items() ^ now.items())} has changed"


def record(
    sources: Iterable[Source], variables: dict[str, str], shared: Shared, started: int
) -> Inputs:
    """Call after a build, which began at `started`."""
    seen, unsteady = [], None
    for source in dict.fromkeys(sources):
        entries = list(_entries(source, shared.folder))
        changed = [each.name for each in entries if each.changed >= started]
        if changed and source.path and (source.is_system or _is_one_program(entries)):
            unsteady = source.path / os.fsdecode(changed[0])
        seen.append(_seen(source, entries, sorted(_outputs(source, entries, shared, started))))
    return Inputs(variables, seen, os.urandom(8).hex(), unsteady)


def first_change(inputs: Inputs, shared: Shared) -> str | None:
    for then in inputs.seen:
        set_up = shared.set_up if then.source.path is None else set()
        outputs = [name for name in then.written if name not in set_up]
        if _seen(then.source, list(_entries(then.source, shared.folder)), outputs) != then:
            return ascii(str(then.source.path or "$BENCHBOT_SHARED"))[1:-1]
    return None


def without_written(inputs: Inputs, shared: Shared, since: int) -> Inputs:
    """Stop counting data that launches wrote as input, unless code there changed too."""
    seen = []
    for then in inputs.seen:
        entries = [] if then.source.is_system else list(_entries(then.source, shared.folder))
        changed = {each.name for each in entries if each.changed >= since}.difference(then.written)
        amend = changed and changed <= _outputs(then.source, entries, shared, since)
        seen.append(_seen(then.source, entries, [*then.written, *changed]) if amend else then)
    return replace(inputs, seen=seen)


def changed_since(folder: Path, since: int) -> dict[bytes, str]:
    """The files that were written or changed since then, each with a digest."""
    entries = _entries(Source(None, "all"), folder, since)
    return {each.name: _digest(each.stamp) for each in entries}


def links_and_folders(top: Path, since: int) -> dict[bytes, str]:
    """The links and empty folders made since then, each link with its target."""
    found = {}
    for entry in trees.entries(top):
        name = os.fsencode(entry.path)[len(bytes(top)) + 1 :]
        with suppress(OSError):
            if name.startswith(b".git/") or entry.stat(follow_symlinks=False).st_ctime_ns < since:
                continue
            if entry.is_symlink():
                found[name] = str(Path(entry).readlink())
            elif entry.is_dir() and not any(Path(entry).iterdir()):
                found[name] = ""
    return found


class Launched(NamedTuple):
    """The paths that a build's benchmarks are given."""

    #: Files and folders in their commands.
    arguments: set[Path]
    #: The values of their variables. A folder among these is often a cache of the build's tools.
    variables: set[Path]

    def leads_to(self, file: Path, shared: Path) -> bool:
        """Through a variable or a folder, but for `shared` as a whole, which holds caches too."""
        folders = self.arguments.intersection(file.parents) - {shared, *shared.parents}
        return file in self.variables or bool(folders)


def written_outside(
    sources: Iterable[Source], launched: Launched, shared: Path, since: int
) -> tuple[dict[bytes, str], dict[bytes, str]]:
    """The programs, and the data, that a build has written outside its own folder.

    Each has its full path and a digest. Of the files that its benchmarks are given, all but text
    such as a log count as programs.
    """
    tops = dict.fromkeys((each.path or shared, each.most) for each in sources)
    programs: dict[bytes, str] = {}
    data: dict[bytes, str] = {}
    for top, most in tops:
        for entry in _entries(Source(None, "all", most), top, since):
            path = top / os.fsdecode(entry.name)
            if path in launched.arguments:
                counts = entry.is_program or _is_binary(path)
            elif path.suffix in _INTERMEDIATE or _UV_ARCHIVE in path.parts:
                continue
            else:
                counts = entry.is_program or (launched.leads_to(path, shared) and _is_binary(path))
            (programs if counts else data)[bytes(path)] = _digest(entry.stamp)
    return programs, data


def system_written(sources: Iterable[Source], shared: Path, since: int) -> dict[bytes, str]:
    """The programs, libraries and packages that a build has installed into its container."""
    return {
        bytes((source.path or shared) / os.fsdecode(entry.name)): _digest(entry.stamp)
        for source in dict.fromkeys(sources)
        for entry in _entries(source, shared, since)
    }


def _is_binary(path: Path) -> bool:
    with suppress(OSError):
        return b"\0" in read(path, 0, 8192)
    return False


def _outputs(source: Source, entries: list[_Entry], shared: Shared, since: int) -> set[bytes]:
    """The data files written since then. Code and the set-up's files always stay inputs."""
    written = {e.name for e in entries if min(e.written, e.changed) >= since and not e.is_program}
    return written if source.path else written.difference(shared.set_up)


def _is_one_program(entries: list[_Entry]) -> bool:
    return any(not each.name and each.is_program for each in entries[:1])


def _seen(source: Source, entries: list[_Entry], written: list[bytes]) -> Seen:
    left_out = set(written)
    counted = [(each.name, each.stamp) for each in entries if each.name not in left_out]
    # A link such as `current` may move to a release whose files have the same sizes and times.
    target = source.path and os.path.realpath(source.path)
    return Seen(source, _digest((target, counted)), written)


def _entries(source: Source, shared: Path, since: int = 0) -> Iterator[_Entry]:
    top = str(source.path or shared)
    paths = walk(top, deep=not source.is_system)
    if source.kind == "packages":
        paths = (f"{path}/RECORD" if path.endswith(".dist-info") else path for path in paths)
    for path in islice(paths, source.most):
        with suppress(OSError):
            status = os.stat(path)  # noqa: PTH116 - there are many, and a Path is slow to make
            is_program = bool(
                status.st_mode & 0o100 or _CODE.search(path) or path.endswith(COMPILED)
            )
            counts = is_program or path == top or source.kind != "listed"
            if counts and stat.S_ISREG(status.st_mode) and status.st_ctime_ns >= since:
                stamp: object = status.st_size, status.st_mtime_ns
                if source.path is None and status.st_size <= _HASHED_BYTES:
                    stamp = hashlib.sha256(Path(path).read_bytes()).digest()
                name = os.fsencode(path[len(top) + 1 :])
                yield _Entry(name, stamp, status.st_mtime_ns, status.st_ctime_ns, is_program)


def walk(top: str, *, deep: bool) -> Iterator[str]:
    """Breadth first and in name order. A link to a folder is followed once."""
    yield top
    pending, visited = deque([top]), set()
    while pending:
        with suppress(OSError), os.scandir(pending.popleft()) as listing:
            for entry in sorted(listing, key=lambda entry: entry.name):
                yield entry.path
                if deep and entry.name not in _SKIPPED and entry.is_dir():
                    folder = entry.stat()
                    if (folder.st_dev, folder.st_ino) not in visited:
                        visited.add((folder.st_dev, folder.st_ino))
                        pending.append(entry.path)


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]
