"""The kernels in one file, wherever it keeps its code objects. Damage costs only its own part."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import zip_longest

from bot.kernels import elf
from bot.kernels.amd.bundles import (
    COMPRESSED_MAGIC,
    PLAIN_MAGIC,
    Bundle,
    CompressedBundle,
    NoMachineCodeError,
    PlainBundle,
    code_objects_in,
)
from bot.kernels.amd.code_object import CODE_OBJECT_MAGIC, read_code_object
from bot.kernels.compiled import Compiled
from bot.kernels.elf import Elf
from bot.kernels.limits import (
    MAX_BUNDLE_BYTES,
    MAX_CODE_OBJECT_BYTES,
    MAX_DAMAGED_PARTS,
    MAX_KERNELS,
    MAX_UNPACKED_RATIO,
    DamageError,
    check_size,
)
from bot.kernels.nvidia.cubin import CUBIN_MAGICS, read_cubin
from bot.kernels.nvidia.fat_binaries import FAT_MAGIC, Entry, FatBinary
from bot.kernels.nvidia.unpacking import Unpacker

ARCHIVE_MAGIC = b"!<arch>\n"
_CODE_MAGICS = CODE_OBJECT_MAGIC, *CUBIN_MAGICS
GPU_MAGICS = *_CODE_MAGICS, PLAIN_MAGIC, COMPRESSED_MAGIC, FAT_MAGIC
#: These hold nothing but GPU code.
_FAT_SECTIONS = b".hip_fatbin", b".nv_fatbin"
#: Where OpenMP and clang's new driver put their code objects.
_OFFLOAD_SECTION = b".llvm.offloading"
#: It names the files to which kpack has moved a library's code objects.
_KPACK_SECTION = b".rocm_kpack_ref"
#: Their names start like this where code waits for a device link, as with `-rdc` or `-fgpu-rdc`.
_UNLINKED_SECTIONS = b"__nv_relfatbin", PLAIN_MAGIC, _OFFLOAD_SECTION
GPU_SECTIONS = *_FAT_SECTIONS, *_UNLINKED_SECTIONS, _KPACK_SECTION

# Each magic number also occurs by chance, or as a string, so the bytes after it must fit too.
_START = re.compile(
    rb"""\x7fELF\x02\x01\x01 (?: \x40 .{10} \xe0\0 | [\x33\x41] .{10} \xbe\0 )
    | \x50\xed\x55\xba\x01\0\x10\0 .{5}\0{3} [^\0]
    | __CLANG_OFFLOAD_BUNDLE__ .\0{7} .{16} .\0{7} [a-z]{3}
    | CCOB (?: \x01\0[\0\x01]\0.{12} | \x02\0[\0\x01]\0.{16} | \x03\0[\0\x01]\0.{24} )
      (?: \x28\xb5\x2f\xfd | \x78 )""",
    re.VERBOSE | re.DOTALL,
)
#: CuPy's cache puts a checksum before each code object.
_CHECKSUM = re.compile(rb"[0-9a-f]{32,64}")
_NOT_PADDING = re.compile(rb"[^\0]")
_REGISTERS_CODE = re.compile(rb"__(?:hip|cuda)RegisterFatBinary")
_PTX_KERNEL = re.compile(rb"\.entry\s")
_BITCODE_MAGIC = b"BC\xc0\xde"
_MEMBER_HEADER = re.compile(rb".{48}(\d{1,10}) {0,9}`\n", re.DOTALL)


def code_objects_at(data: memoryview, chip: str) -> Iterator[Elf]:
    """Those for `chip` in the code object or bundle that `data` starts with, one at a time."""
    if not _START.match(data):
        raise DamageError("it was written again")
    if data[0] == elf.MAGIC[0]:
        yield Elf(data)
    elif data[0] == FAT_MAGIC[0]:
        unpacker = Unpacker()
        yield from (Elf(unpacker.content(each)) for each in FatBinary(data).cubins(chip))
    else:
        bundle = PlainBundle(data) if data[0] == PLAIN_MAGIC[0] else CompressedBundle(data)
        yield from map(Elf, code_objects_in(bundle, chip))


class _GiveUpError(Exception):
    """The rest of the file is not read."""


class FileReader:
    """Reads one file. With `thorough`, it also searches host code that has no GPU section."""

    def __init__(
        self,
        name: str,
        chip: str | None,
        on_progress: Callable[[], None],
        unpacker: Unpacker,
        *,
        thorough: bool,
        fingerprints: bool = True,
    ) -> None:
        self.kernels: list[Compiled] = []
        self.problems: list[str] = []
        #: Whether it has an object whose kernels exist only once it is linked.
        self.unlinked = False
        self._name = name
        self._chip = chip
        self._on_progress = on_progress
        self._unpacker = unpacker
        self._thorough = thorough
        self._fingerprints = fingerprints
        self._damaged = self._unpacked = 0
        self._most_unpacked = MAX_BUNDLE_BYTES

    def read(self, data: memoryview, *, only_gpu_code: bool) -> None:
        """`only_gpu_code` is for a file whose name says so, whatever its first bytes are."""
        self._most_unpacked += MAX_UNPACKED_RATIO * len(data)
        start = bytes(data[: len(PLAIN_MAGIC)])
        with suppress(_GiveUpError):
            if start.startswith(ARCHIVE_MAGIC):
                self._read_archive(data)
            elif start.startswith(elf.MAGIC) and not start.startswith(_CODE_MAGICS):
                self._read_host(data, 0)
            elif (checksum := _CHECKSUM.match(data)) and _START.match(data, checksum.end()):
                self._search(data[checksum.end() :], checksum.end(), only_gpu_code=only_gpu_code)
            else:
                self._search(data, 0, only_gpu_code=only_gpu_code or start.startswith(GPU_MAGICS))

    def _read_archive(self, data: memoryview) -> None:
        position = len(ARCHIVE_MAGIC)
        while header := _MEMBER_HEADER.match(data, position):
            size = int(header[1])
            member = data[header.end() : header.end() + size]
            start = bytes(member[: len(PLAIN_MAGIC)])
            if start.startswith(GPU_MAGICS):
                self._search(member, header.end(), only_gpu_code=True)
            elif start.startswith(elf.MAGIC):
                self._read_host(member, header.end())
            position = header.end() + size + size % 2
        if position not in (len(data), len(data) + 1):
            self._search(data[position:], position, only_gpu_code=False)
            if self._thorough or self.kernels:
                self._report("the archive is cut short or corrupt")

    def _read_host(self, data: memoryview, offset: int) -> None:
        try:
            host = Elf(data)
            bundles = [each for name in _FAT_SECTIONS for each in host.sections_named(name)]
            others = host.sections_named(_OFFLOAD_SECTION)
            waits = any(host.starting_with(each, host.sections) for each in _UNLINKED_SECTIONS)
            if sum(each.size for each in bundles + others) > len(data):
                raise DamageError("its sections overlap")
        except DamageError as error:
            # Its code objects may be whole. Ignore a broken file that shows no sign of any.
            if self._thorough or _START.search(data) or _REGISTERS_CODE.search(data):
                self._report(f"the file cannot be read whole: {error}")
                self._search(data, offset, only_gpu_code=False)
            return
        if host.sections_named(_KPACK_SECTION):
            self._report("its kernels are in .kpack files, which are not read; build without kpack")
        known = len(self.kernels)
        for section in bundles + others:
            content = data[section.offset : section.offset + section.size]
            self._search(content, offset + section.offset, only_gpu_code=section in bundles)
        if self._thorough and not bundles + others:
            self._search(data, offset, only_gpu_code=False)
        self.unlinked |= waits and len(self.kernels) == known

    def _search(self, data: memoryview, offset: int, *, only_gpu_code: bool) -> None:
        """`data` is at `offset` in the file.

        With `only_gpu_code`, all but zeros between the code objects is a sign of damage.
        """
        position, expect_padding = 0, only_gpu_code
        while True:
            found = _START.search(data, position)
            start = found.start() if found else len(data)
            if expect_padding and _NOT_PADDING.search(data, position, start):
                self._report("some of its GPU code is corrupt, or in an unknown format")
            if not found:
                return
            size = self._read_part(data[start:], offset + start)
            position, expect_padding = start + (size or 1), only_gpu_code and bool(size)

    def _read_part(self, data: memoryview, offset: int) -> int | None:
        """Read the code object or bundle that starts here. Gives its size, unless it is damaged."""
        if data[0] == elf.MAGIC[0]:
            return self._read_code_object(data, offset)
        if data[0] == FAT_MAGIC[0]:
            return self._read_fat_binary(data, offset)
        with self._reporting("a bundle"):
            bundle = self._open_bundle(data)
            try:
                for code_object in code_objects_in(bundle, self._chip):
                    if code_object[: len(_BITCODE_MAGIC)] != _BITCODE_MAGIC:
                        self._read_code_object(code_object, offset)
            except NoMachineCodeError as error:
                self.problems.append(str(error))
            return bundle.finish()
        return None

    def _open_bundle(self, data: memoryview) -> Bundle:
        if data[0] == PLAIN_MAGIC[0]:
            return PlainBundle(data)
        bundle = CompressedBundle(data)
        self._count_unpacked(bundle.unpacked_size)
        return bundle

    def _read_fat_binary(self, data: memoryview, offset: int) -> int | None:
        with self._reporting("a fat binary"):
            fat = FatBinary(data)
            cubins = fat.cubins(self._chip)
            for entry, following in zip_longest(cubins, cubins[1:]):
                with self._reporting("a code object"):
                    self._read_code_object(self._unpack(entry, following), offset, entry.target)
            # Some hold no kernel, such as that of the program with which CMake tries nvcc.
            if (ptx := fat.fallback(self._chip)) and _PTX_KERNEL.search(self._unpack(ptx)):
                cure = f"build for {self._chip or 'a chip'} too"
                self.problems.append(f"its kernels are in PTX, which has no registers yet; {cure}")
            return fat.size
        return None

    def _unpack(self, entry: Entry, following: Entry | None = None) -> memoryview:
        self._on_progress()
        check_size("it unpacks to", entry.unpacked_size, MAX_CODE_OBJECT_BYTES)
        self._count_unpacked(entry.unpacked_size)
        return self._unpacker.content(entry, following)

    def _count_unpacked(self, size: int) -> None:
        self._unpacked += size
        check_size("with it, the file unpacks to", self._unpacked, self._most_unpacked)

    def _read_code_object(
        self, data: memoryview, offset: int, target: str | None = None
    ) -> int | None:
        self._on_progress()
        if len(self.kernels) > MAX_KERNELS:
            self.problems.append(f"it has more than {MAX_KERNELS:,} kernels, which is the limit")
            raise _GiveUpError
        with self._reporting("a code object"):
            if (magic := bytes(data[: len(CODE_OBJECT_MAGIC)])) not in _CODE_MAGICS:
                raise DamageError("its header is corrupt")
            code_object = Elf(data)
            read = (
                read_code_object
                if magic == CODE_OBJECT_MAGIC
                else partial(read_cubin, target=target)
            )
            kernels = read(code_object, self._name, self._chip, fingerprints=self._fingerprints)
            for each in kernels:
                each.offset = offset
                self.kernels.append(each)
            return code_object.size
        return None

    @contextmanager
    def _reporting(self, what: str) -> Iterator[None]:
        try:
            yield
        except DamageError as error:
            self._report(f"{what} was left out: {error}")

    def _report(self, problem: str) -> None:
        self.problems.append(problem)
        self._damaged += 1
        if self._damaged >= MAX_DAMAGED_PARTS:
            self.problems.append("the rest of the file was left out")
            raise _GiveUpError
