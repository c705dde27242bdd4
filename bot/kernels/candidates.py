"""The files in a folder that may hold kernels. Every build pays for this, so it reads little."""

import os
from collections.abc import Iterator
from contextlib import suppress

from bot.kernels import elf
from bot.kernels.containers import ARCHIVE_MAGIC, GPU_MAGICS, GPU_SECTIONS

#: Files that hold nothing but GPU code.
GPU_SUFFIXES = ".hsaco", ".hipfb", ".cubin", ".fatbin"
#: Files that are searched whatever they start with. The others are known by their first bytes.
_SEARCHED = *GPU_SUFFIXES, ".co", ".vmfb"
_NEVER_OPENED = (
    *(".c", ".cc", ".cpp", ".cu", ".hip", ".h", ".hpp", ".py", ".pyc", ".pyi"),
    *(".d", ".cmake", ".make", ".json", ".yaml", ".txt", ".md"),
)
#: A CUDA build of torch brings gigabytes of NVIDIA's own libraries, which no project changes.
_NOT_ENTERED = "/.git", "/site-packages/nvidia"
_MAGICS = *GPU_MAGICS, ARCHIVE_MAGIC
_MAX_SECTION_NAMES = 2**24


def candidates_in(folder: str) -> Iterator[str]:
    """In name order. Links to folders are not followed, and unreadable files are skipped."""
    pending = [folder]
    while pending:
        with suppress(OSError), os.scandir(pending.pop()) as entries:
            found, folders = [], []
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    folders += [entry.path] if not entry.path.endswith(_NOT_ENTERED) else []
                elif not entry.name.endswith(_NEVER_OPENED) and _may_hold_kernels(entry):
                    found.append(entry.path)
            pending += sorted(folders, reverse=True)
            yield from sorted(found)


def _may_hold_kernels(entry: os.DirEntry[str]) -> bool:
    try:
        if not entry.is_file():
            return False
        file = os.open(entry.path, os.O_RDONLY)
    except OSError:
        return False
    try:
        start = os.pread(file, elf.HEADER.size, 0)
        if start.startswith(_MAGICS) or entry.name.endswith(_SEARCHED):
            return True
        if start.startswith(elf.MAGIC):
            return _may_have_gpu_section(file, start)
        return entry.name.endswith((".so", ".a"))  # its header may be what is damaged
    except (OSError, OverflowError):
        return True
    finally:
        os.close(file)


def _may_have_gpu_section(file: int, header: bytes) -> bool:
    """Reads only the sections' names. Whatever is unusual is left to the full reader."""
    if len(header) < elf.HEADER.size:
        return False
    table, _, _, index = elf.HEADER.unpack(header)
    entry = os.pread(file, elf.SECTION.size, table + index * elf.SECTION.size)
    if len(entry) < elf.SECTION.size:
        return True
    section = elf.ElfSection(*elf.SECTION.unpack(entry))
    if section.size > _MAX_SECTION_NAMES:
        return True
    names = os.pread(file, section.size, section.offset)
    # A C++ object has kilobytes of names, and `rfind` gets through them sooner than `in`.
    found = any(names.rfind(each) >= 0 for each in GPU_SECTIONS)
    return found or not names.startswith(b"\0")
