"""The parts of a 64-bit, little-endian ELF file that lead to kernels."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import compress, starmap
from struct import Struct

import msgspec

from bot.kernels.limits import DamageError

MAGIC = b"\x7fELF\x02\x01"
#: e_shoff, e_flags, e_shnum and e_shstrndx.
HEADER = Struct("<40xQI8xHH")
SECTION = Struct("<IIQQQQII16x")

#: e_phoff, e_phentsize and e_phnum.
_SEGMENTS = Struct("<32xQ14xHH6x")
_SYMBOL = Struct("<IBBHQQ")
_NOTE = Struct("<III")
#: e_ident, e_type, e_machine, e_version, e_shoff, e_flags, e_ehsize and the sections' three.
_WHOLE_HEADER = Struct("<16sHHI16xQIH4xHHH")
PROGRAM, _SYMTAB, _STRINGS, _NOTES, _NOBITS, _DYNSYM = 1, 2, 3, 7, 8, 11
#: From this kind on, only the processor's maker knows whether a section has bytes in the file.
_PROCESSORS = 0x70000000
_AMDGPU, _EXECUTABLE = 224, 6
_OBJECT, _FUNCTION = 1, 2
#: Where a symbol's st_info is, and a table for each of its values.
_INFO, _IS_CODE_OR_DATA = 4, bytes(info & 0xF in (_OBJECT, _FUNCTION) for info in range(256))
#: In place of a section's index, where that is in section 0 because it needs over 16 bits.
_ESCAPE = 0xFFFF


# A library has these by the hundred thousand, and msgspec makes them sooner than NamedTuple.
class ElfSection(msgspec.Struct, frozen=True, gc=False):
    name_offset: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class Symbol(msgspec.Struct, frozen=True, gc=False):
    name: bytes
    is_function: bool
    address: int
    #: Where its bytes, and those of its section, are in the file.
    offset: int
    size: int
    section_end: int
    #: Its place in the table of symbols, and its section's in that of sections.
    number: int
    section: int
    other: int


def cut(data: memoryview, offset: int, size: int) -> memoryview:
    if offset < 0 or offset + size > len(data):
        raise DamageError("it is cut short")
    return data[offset : offset + size]


class Elf:
    """`data` starts with the file, and may go on past its end."""

    def __init__(self, data: memoryview) -> None:
        self.data = data
        table, self.flags, count, names = HEADER.unpack(cut(data, 0, HEADER.size))
        if not table:
            raise DamageError("it has no section table")
        first = ElfSection(*SECTION.unpack(cut(data, table, SECTION.size)))
        headers = cut(data, table, (count or first.size) * SECTION.size)
        self._names = first.link if names == _ESCAPE else names
        self.sections = list(starmap(ElfSection, SECTION.iter_unpack(headers)))
        self.by_kind: defaultdict[int, list[ElfSection]] = defaultdict(list)
        for each in self.sections[1:]:
            self.by_kind[each.kind].append(each)
        stored = (own for kind, own in self.by_kind.items() if _NOBITS != kind < _PROCESSORS)
        ends = [max([each.offset + each.size for each in own]) for own in stored]
        segments, each_size, segment_count = _SEGMENTS.unpack_from(data)
        tables = table + len(headers), segments + each_size * segment_count
        self.size: int = len(cut(data, 0, max(*tables, *ends)))

    def sections_named(self, name: bytes) -> list[ElfSection]:
        """Those that have bytes in the file."""
        stored = (each for each in self.sections if each.kind != _NOBITS)
        return self.starting_with(name + b"\0", stored)

    def starting_with(self, prefix: bytes, sections: Iterable[ElfSection]) -> list[ElfSection]:
        names, starts = self.content(self._section(self._names)), re.compile(re.escape(prefix))
        return [each for each in sections if starts.match(names, each.name_offset)]

    def notes(self, owner: bytes, kind: int) -> Iterator[memoryview]:
        sections = self.by_kind[_NOTES]
        if sum(each.size for each in sections) > self.size:
            raise DamageError("its notes overlap")
        for content in map(self.content, sections):
            position = 0
            while position + _NOTE.size <= len(content):
                owner_size, size, found = _NOTE.unpack_from(content, position)
                if not owner_size:
                    break  # padding
                start = position + _NOTE.size + _padded(owner_size)
                if found == kind and cut(content, position + _NOTE.size, len(owner)) == owner:
                    yield cut(content, start, size)
                position = start + _padded(size)

    def symbols(self) -> Iterator[Symbol]:
        """The file's functions and variables. A stripped file has only its exports."""
        if not (tables := self.by_kind[_SYMTAB] or self.by_kind[_DYNSYM]):
            return
        table = tables[-1]
        names = bytes(self.content(self._section(table.link)))
        entries = self.content(table)[: table.size - table.size % _SYMBOL.size]
        # Names may share their ends, which must not let a small file hold gigabytes of them.
        room = 8 * self.size
        # Most entries stand for sections, so only the others are unpacked.
        infos, count = bytes(entries[_INFO :: _SYMBOL.size]), len(self.sections)
        for number in compress(range(len(infos)), infos.translate(_IS_CODE_OR_DATA)):
            entry = _SYMBOL.unpack_from(entries, number * _SYMBOL.size)
            start, info, other, index, address, size = entry
            if 0 < index < count:
                name = names[start : names.find(0, start)]
                if (room := room - len(name)) < 0:
                    raise DamageError("its symbols' names overlap")
                section = self.sections[index]
                offset = section.offset + address - section.address
                end = section.offset + section.size
                is_function = info & 0xF == _FUNCTION
                yield Symbol(name, is_function, address, offset, size, end, number, index, other)

    def _section(self, index: int) -> ElfSection:
        if index >= len(self.sections):
            raise DamageError("it refers to a section that it lacks")
        return self.sections[index]

    def content(self, section: ElfSection) -> memoryview:
        return cut(self.data, section.offset, section.size)


def with_only_code(identity: bytes, flags: int, code: bytes | bytearray) -> bytes:
    """An AMD GPU object file. `identity` is the first 16 bytes of the one that `code` is from."""
    names = b"\0.text\0.shstrtab\0".ljust(24, b"\0")
    start, section = HEADER.size + 3 * SECTION.size, Struct("<IIQ8xQQ24x").pack
    return b"".join(
        (
            _WHOLE_HEADER.pack(identity, 1, _AMDGPU, 1, HEADER.size, flags, 64, SECTION.size, 3, 2),
            bytes(SECTION.size),
            section(1, PROGRAM, _EXECUTABLE, start + len(names), len(code)),
            section(7, _STRINGS, 0, start, len(names)),
            names,
            code,
        )
    )


def _padded(size: int) -> int:
    return size + -size % 4
