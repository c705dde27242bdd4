"""The kernels in files and folders."""

import mmap
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bot.kernel_results import Kernel
from bot.kernels.candidates import GPU_SUFFIXES, candidates_in
from bot.kernels.compiled import Compiled
from bot.kernels.containers import FileReader
from bot.kernels.limits import MAX_FILE_BYTES, MAX_KERNELS, DamageError, check_size
from bot.kernels.nvidia.unpacking import Unpacker
from bot.kernels.triton import describe_variant

#: Gives the names of those symbols that it can demangle.
Demangler = Callable[[Iterable[str]], Mapping[str, str]]
#: Equal for two names of one file, until it is written again.
FileStamp = tuple[int, ...]

_TRITON_SUFFIXES = ".hsaco", ".cubin"


@dataclass
class Inventory:
    """Every copy of every kernel, in the order of the files."""

    compiled: list[Compiled] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    #: The files with code that waits for a device link.
    unlinked: set[str] = field(default_factory=set)

    def kernels(self) -> list[Kernel]:
        """One for each symbol, target and variant, and one more for a copy with other figures."""
        first: dict[object, Compiled] = {}
        for each in self.compiled:
            variant = None if each.options is None else (each.options, each.fingerprint)
            key = each.kernel.symbol, each.kernel.target, variant
            earlier = first.setdefault(key, each)
            if earlier is not each and earlier.figures != each.figures:
                first.setdefault((key, each.figures), each)
        return [each.kernel for each in first.values()]


def take_inventory(
    paths: Iterable[Path],
    root: Path,
    demangle: Demangler,
    *,
    chip: str | None = None,
    seen: set[FileStamp] | None = None,
    on_progress: Callable[[], None] = lambda: None,
    fingerprints: bool = True,
) -> Inventory:
    """Read `paths`, which are named from `root`.

    `chip` leaves out the code for other GPUs, and `seen` is the files to skip. Files read are
    added to it. `on_progress` is called before each code object, and may raise to stop the work.
    Without `fingerprints` the code is not hashed, so the kernels can be listed but not compared.
    """
    inventory, seen = Inventory(), set() if seen is None else seen
    unpacker = Unpacker()
    for path, named in _files(paths):
        name = os.fsencode(os.path.relpath(path, root)).decode(errors="replace")
        hashed = fingerprints or path.suffix in _TRITON_SUFFIXES  # to tell its variants apart
        reader = FileReader(name, chip, on_progress, unpacker, thorough=named, fingerprints=hashed)
        try:
            status = path.stat()
            stamp = status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns
            if stamp not in seen:
                seen.add(stamp)
                _read_file(path, status.st_size, reader)
        except (OSError, DamageError) as error:
            reader.problems.append(f"not read whole: {getattr(error, 'strerror', error)}")
        inventory.compiled += reader.kernels
        if reader.unlinked:
            inventory.unlinked.add(name)
        if reader.problems:
            inventory.warnings.append(f"{name}: {'; '.join(dict.fromkeys(reader.problems))}")
        if len(inventory.compiled) > MAX_KERNELS:
            inventory.warnings.append(f"Reading stopped at the limit of {MAX_KERNELS:,} kernels")
            break
    names = demangle(each.kernel.name for each in inventory.compiled)
    for each in inventory.compiled:
        each.kernel.name = names.get(each.kernel.name, each.kernel.name)
    return inventory


def _files(paths: Iterable[Path]) -> Iterator[tuple[Path, bool]]:
    """Each file, and whether it was named rather than found in a folder."""
    for path in paths:
        if path.is_dir():
            yield from ((Path(each), False) for each in candidates_in(str(path)))
        elif path.is_file():
            yield path, True


def mapped(path: Path) -> memoryview:
    with path.open("rb") as file:
        # Unmapped when its last view is freed. close() would fail while a traceback holds one.
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def _read_file(path: Path, size: int, reader: FileReader) -> None:
    check_size("it has", size, MAX_FILE_BYTES)
    only_gpu_code = path.name.endswith(GPU_SUFFIXES)
    if not size:
        if only_gpu_code:
            raise DamageError("it is empty")
        return
    reader.read(mapped(path), only_gpu_code=only_gpu_code)
    if path.suffix in _TRITON_SUFFIXES and len(reader.kernels) == 1:
        describe_variant(reader.kernels[0], path)
