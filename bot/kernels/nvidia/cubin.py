"""The kernels of one cubin: an ELF file with a code and a record section per function.

NVIDIA documents none of this. The tests check it against what ptxas and cuobjdump print.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from math import prod
from struct import Struct

from xxhash import xxh3_128_digest

from bot.kernel_results import MAX_NAME, Kernel
from bot.kernels import elf
from bot.kernels.calls import Code, with_callees
from bot.kernels.compiled import Compiled, Footprint
from bot.kernels.elf import Elf, ElfSection, Symbol, cut
from bot.kernels.limits import DamageError
from bot.kernels.nvidia import chips

#: By their OS ABI. The newer one came with CUDA 12.8 for sm_100, and serves all chips in CUDA 13.
_OLDER, _NEWER = CUBIN_MAGICS = elf.MAGIC + b"\x01\x33", elf.MAGIC + b"\x01\x41"
_TYPE, _UNLINKED = slice(16, 18), b"\x01\0"
_RECORDS, _CALL_GRAPH, _COMPATIBILITY = 0x70000000, 0x70000001, 0x70000086
_IS_KERNEL = 0x10

#: A record's format, its attribute, and its value. In the last format that is a length.
_RECORD, _SIZED = Struct("<BBH"), 4
_PAIR, _TRIPLE = Struct("<II"), Struct("<III")
#: File-level attributes. Each holds a symbol's number and a figure.
_REGISTERS, _FRAME, _STACK = 0x2F, 0x11, 0x12
_UNKNOWN = 2**32 - 1
#: Function-level attributes.
_MOST_THREADS, _REQUIRED_THREADS, _BARRIERS, _ANNOTATIONS = 0x05, 0x10, 0x4C, 0x55
_SPILL_OR_REFILL = 1
#: The compatibility attribute that marks a target such as `sm_90a`.
_ONE_CHIP_ONLY = 0x09

_OF_FILE, _OF_FUNCTION = (
    (_REGISTERS, _FRAME, _STACK),
    (_MOST_THREADS, _REQUIRED_THREADS, _BARRIERS, _ANNOTATIONS),
)
#: Nine records in ten are of no use here. This skips a run of them, if they are short.
_UNUSED = re.compile(
    rb"(?:\x04[^%(used)b](?:%(sized)b)|[\x01-\x03][^%(used)b]..){0,256}"
    % {
        b"used": re.escape(bytes([*_OF_FILE, *_OF_FUNCTION, _ONE_CHIP_ONLY])),
        b"sized": b"|".join(rb"\x%02x\0.{%d}" % (size, size) for size in range(4, 256, 4)),
    },
    re.DOTALL,
)

#: nvcc marks what is private to a file with a hash of the file's path.
_PRIVATE_NAMESPACE = re.compile(r"(?<!\d)(\d{2,4})(?=_(?:GLOBAL__N_|INTERNAL)_[0-9a-f]{8}_)")
_PRIVATE_PREFIX = re.compile(r"__nv_static_(\d{1,4})_")
#: The registers that a store writes, by the three bits of its size.
_STORED = 1, 1, 1, 1, 1, 2, 4, 4

_Records = dict[int, list[memoryview]]


def read_cubin(cubin: Elf, file: str, chip: str | None, target: str | None) -> list[Compiled]:
    """The cubin's kernels, or none if it does not run on `chip`. `target` is the fat binary's."""
    sm, suffix = _sm(cubin)
    target = target or f"sm_{sm}{suffix}"
    if chip and not chips.runs_on(target, chip):
        return []
    if cubin.data[_TYPE] == _UNLINKED:
        return []  # with `-rdc`, registers and stack are known once the callees are linked in
    if not (symbols := [s for s in cubin.symbols() if s.is_function]):
        if any(each.kind == _RECORDS and each.info for each in cubin.sections):
            raise DamageError("it has lost its symbols")
        return []
    codes, records = read_functions(cubin, symbols), _records_by_section(cubin)
    registers, frames, stacks = (_by_symbol(records[0], a) for a in _OF_FILE)
    shared = {each.info: each.size for each in cubin.sections_starting(b".nv.shared.")}
    reserved = chips.RESERVED_SHARED if sm >= 90 else 0  # earlier files do not count it
    chip = chip or chips.chip_of(target)  # code for sm_80 gets the limits of the sm_89 that runs it
    kernels = []
    for symbol in {each.section: each for each in symbols if each.other & _IS_KERNEL}.values():
        section, own = cubin.sections[symbol.section], records[symbol.section]
        footprint = Footprint(
            chip=chip,
            # The older ABI has these two in the section's header.
            registers=registers.get(symbol.number, section.info >> 24),
            barriers=_barriers(own) or section.flags >> 20 & 0x1F,
            lds=max(shared.get(symbol.section, 0) - reserved, 0),
            lanes=chips.WARP,
            workgroup_size=_block_size(own),
        )
        if not footprint.registers or footprint.lds > _UNKNOWN or len(symbol.name) > MAX_NAME:
            raise DamageError("its metadata is corrupt")
        name, stack = symbol.name.decode(errors="replace"), stacks.get(symbol.number)
        waves, limit = chips.occupancy(footprint)
        kernel = Kernel(
            name=without_path_hashes(name),
            symbol=name,
            target=target,
            file=file,
            vgprs=None,
            agprs=None,
            sgprs=None,
            vgpr_spills=None,
            sgpr_spills=None,
            registers=footprint.registers,
            spills=_spills(own, cubin.content(section), sm) if _ANNOTATIONS in own else 0,
            scratch=frames.get(symbol.number, 0) if stack is None or stack == _UNKNOWN else stack,
            dynamic_stack=stack == _UNKNOWN,
            lds=footprint.lds,
            occupancy=waves,
            limited_by=limit,
            code_bytes=section.size,
        )
        kernels.append(Compiled(kernel, codes[symbol.section].fingerprint, footprint))
    return kernels


def read_functions(cubin: Elf, symbols: Iterable[Symbol]) -> dict[int, Code]:
    """By the number of its section. Without `-rdc`, a kernel's section holds its callees too."""
    places = {each.number: each.section for each in symbols}
    sections = {number: cubin.sections[number] for number in places.values()}
    graphs = [each for each in cubin.sections if each.kind == _CALL_GRAPH]
    _check_apart(cubin, [*sections.values(), *graphs])
    calls = defaultdict(list)
    for caller, callee in _pairs(map(cubin.content, graphs)):
        if caller in places and callee in places:
            calls[places[caller]].append(places[callee])
    # Figures are compared apart from this hash, so a forged one cannot hide a worse kernel.
    digests = {number: xxh3_128_digest(cubin.content(each)) for number, each in sections.items()}
    return with_callees(
        {
            # The linker lists calls in the order of its inputs.
            n: Code(
                each.size,
                digests[n],
                sorted(calls[n], key=digests.__getitem__) if n in calls else (),
            )
            for n, each in sections.items()
        }
    )


@lru_cache(maxsize=4096)
def without_path_hashes(symbol: str) -> str:
    """As it would be in any folder. A private namespace becomes the usual anonymous one."""
    if prefix := _PRIVATE_PREFIX.match(symbol):
        symbol = symbol[prefix.end() + int(prefix[1]) + 1 :] or symbol
    if "_GLOBAL__N_" not in symbol and "_INTERNAL_" not in symbol:
        return symbol
    pieces, position = [], 0
    while found := _PRIVATE_NAMESPACE.search(symbol, position):
        pieces += [symbol[position : found.start()], "12_GLOBAL__N_1"]
        position = found.end() + int(found[1])
    return "".join([*pieces, symbol[position:]])


def _sm(cubin: Elf) -> tuple[int, str]:
    """The chip's number, and the end of the target's name."""
    if cubin.data[: len(_OLDER)] == _OLDER:
        return cubin.flags & 0xFF, "a" if cubin.flags & 0x800 else ""
    sections = [each for each in cubin.sections if each.kind == _COMPATIBILITY]
    stated = _records(cubin, sections[:1]).get(_ONE_CHIP_ONLY, ())
    return cubin.flags >> 8 & 0xFF, "a" if cubin.flags & 0x8 or any(map(any, stated)) else ""


def _records_by_section(cubin: Elf) -> defaultdict[int, _Records]:
    """By the section of code that they describe. Those of the whole file are under 0."""
    sections = [each for each in cubin.sections if each.kind == _RECORDS]
    _check_apart(cubin, sections)
    grouped = defaultdict(list)
    for each in sections:
        grouped[each.info].append(each)
    return defaultdict(dict, {number: _records(cubin, own) for number, own in grouped.items()})


def _records(cubin: Elf, sections: Iterable[ElfSection]) -> _Records:
    """The values of each attribute that is used."""
    records: _Records = {}
    for content in map(cubin.content, sections):
        position, end = 0, len(content)
        while position < end and (unused := _UNUSED.match(content, position)):
            if (position := unused.end()) + _RECORD.size > end:
                break
            form, attribute, value = _RECORD.unpack_from(content, position)
            if not 0 < form <= _SIZED:
                break
            start = position + (_RECORD.size if form == _SIZED else 2)
            position = start + (value if form == _SIZED else 2)
            records.setdefault(attribute, []).append(content[start:position])
        if position != end:
            raise DamageError("its metadata is corrupt")
    return records


def _check_apart(cubin: Elf, sections: Iterable[ElfSection]) -> None:
    """Reject overlapping sections, which could make a small file very slow to read."""
    if sum(each.size for each in sections) > cubin.size:
        raise DamageError("its sections overlap")


def _pairs(values: Iterable[memoryview]) -> Iterable[tuple[int, ...]]:
    joined = b"".join(values)
    if len(joined) % _PAIR.size:
        raise DamageError("its metadata is corrupt")
    return _PAIR.iter_unpack(joined)


def _by_symbol(records: _Records, attribute: int) -> dict[int, int]:
    return {pair[0]: pair[1] for pair in _pairs(records.get(attribute, ()))}


def _barriers(records: _Records) -> int:
    return cut(records[_BARRIERS][0], 0, 1)[0] if _BARRIERS in records else 0


def _block_size(records: _Records) -> int:
    if not (stated := records.get(_REQUIRED_THREADS) or records.get(_MOST_THREADS)):
        return 0
    threads: int = prod(_TRIPLE.unpack(cut(stated[0], 0, _TRIPLE.size)))
    return min(threads, chips.MAX_BLOCK)


def _spills(records: _Records, code: memoryview, sm: int) -> int:
    """The registers that are stored: a quarter of ptxas's "bytes spill stores".

    The file only marks the instructions that spill or refill, so each one's size is decoded.
    """
    marked = _pairs(records[_ANNOTATIONS])
    return sum(_stored(code, offset, sm) for kind, offset in marked if kind == _SPILL_OR_REFILL)


def _stored(code: memoryview, offset: int, sm: int) -> int:
    """An instruction that is neither LDL nor STL counts as one register, so it is not missed."""
    if sm >= 70:
        word = int.from_bytes(cut(code, offset, 16), "little")
        opcode, size, load, store = word & 0xFFF, word >> 73 & 7, 0x983, 0x387
    else:
        word = int.from_bytes(cut(code, offset, 8), "little")
        opcode, size, load, store = word >> 48 & 0xFFF8, word >> 48 & 7, 0xEF40, 0xEF50
    return {load: 0, store: _STORED[size]}.get(opcode, 1)
