"""The parts of a 64-bit, little-endian ELF file that lead to kernels."""

from collections.abc import Iterator
from struct import Struct
from typing import NamedTuple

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
_PROGRAM, _SYMTAB, _STRINGS, _NOTES, _NOBITS, _DYNSYM = 1, 2, 3, 7, 8, 11
#: From this kind on, only the processor's maker knows whether a section has bytes in the file.
_PROCESSORS = 0x70000000
_AMDGPU, _EXECUTABLE = 224, 6
_OBJECT, _FUNCTION = 1, 2
#: In place of a section's index, where that is in section 0 because it needs over 16 bits.
_ESCAPE = 0xFFFF


class ElfSection(NamedTuple):
    name_offset: int
    kind: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


class Symbol(NamedTuple):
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
        self.sections = list(map(ElfSection._make, SECTION.iter_unpack(headers)))
        stored = (s for s in self.sections[1:] if s.kind != _NOBITS and s.kind < _PROCESSORS)
        segments, each_size, segment_count = _SEGMENTS.unpack_from(data)
        tables = table + len(headers), segments + each_size * segment_count
        self.size: int = len(cut(data, 0, max(*tables, *(s.offset + s.size for s in stored))))

    def sections_named(self, name: bytes) -> list[ElfSection]:
        """Those that have bytes in the file."""
        return [each for each in self.sections_starting(name + b"\0") if each.kind != _NOBITS]

    def sections_starting(self, prefix: bytes) -> list[ElfSection]:
        names = bytes(self.content(self._section(self._names)))
        return [each for each in self.sections if names.startswith(prefix, each.name_offset)]

    def notes(self, owner: bytes, kind: int) -> Iterator[memoryview]:
        sections = [each for each in self.sections if each.kind == _NOTES]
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
        tables = {each.kind: each for each in self.sections}
        table = tables.get(_SYMTAB) or tables.get(_DYNSYM)
        if not table:
            return
        names = bytes(self.content(self._section(table.link)))
        entries = self.content(table)[: table.size - table.size % _SYMBOL.size]
        # Names may share their ends, which must not let a small file hold gigabytes of them.
        room = 8 * self.size
        for number, fields in enumerate(_SYMBOL.iter_unpack(entries)):
            start, info, other, index, address, size = fields
            if info & 0xF in (_OBJECT, _FUNCTION) and 0 < index < len(self.sections):
                name = names[start : names.find(b"\0", start)]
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
            section(1, _PROGRAM, _EXECUTABLE, start + len(names), len(code)),
            section(7, _STRINGS, 0, start, len(names)),
            names,
            code,
        )
    )


def _padded(size: int) -> int:
    return size + -size % 4
