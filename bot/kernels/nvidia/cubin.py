"""The kernels of one cubin: an ELF file with a code and a record section per function.

NVIDIA documents none of this. The tests check it against what ptxas and cuobjdump print.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain
from math import prod
from struct import Struct

from xxhash import xxh3_128_digest

from bot.kernel_results import MAX_NAME, Kernel
from bot.kernels import elf
from bot.kernels.calls import Code, with_callees
from bot.kernels.compiled import Compiled, Footprint, Occupancy
from bot.kernels.elf import Elf, ElfSection, Symbol, cut
from bot.kernels.limits import DamageError
from bot.kernels.nvidia import chips
from bot.kernels.nvidia.stack import recurses, using_alloca

#: By their OS ABI. The newer one came with CUDA 12.8 for sm_100, and serves all chips in CUDA 13.
_OLDER, _NEWER = CUBIN_MAGICS = elf.MAGIC + b"\x01\x33", elf.MAGIC + b"\x01\x41"
#: With `-ewp`, the driver does the last link.
_TYPE, _UNLINKED, _EXTENSIBLE = slice(16, 18), b"\x01\0", b"\0\xff"
_RECORDS, _CALL_GRAPH, _COMPATIBILITY = 0x70000000, 0x70000001, 0x70000086
_IS_KERNEL = 0x10

#: A record's format, its attribute, and its value. In the last format that is a length.
_RECORD, _SIZED = Struct("<BBH"), 4
_PAIR, _TRIPLE = Struct("<II"), Struct("<III")
#: File-level attributes. Each holds a symbol's number and a figure.
_REGISTERS, _FRAME, _STACK = _OF_FILE = 0x2F, 0x11, 0x12
_FIGURE = Struct("<xB2xII")
_UNKNOWN = 2**32 - 1
#: Function-level attributes.
_MOST_THREADS, _REQUIRED_THREADS, _BARRIERS, _ANNOTATIONS = 0x05, 0x10, 0x4C, 0x55
_SPILL_OR_REFILL = 1
#: The compatibility attribute that marks a target such as `sm_90a`.
_ONE_CHIP_ONLY = 0x09

_OF_FUNCTION = _MOST_THREADS, _REQUIRED_THREADS, _BARRIERS, _ANNOTATIONS
#: Nine records in ten are of no use here. This skips a run of them, if they are short.
_UNUSED = re.compile(
    rb"(?:\x04[^%(used)b](?:%(sized)b)|[\x01-\x03][^%(used)b]..){0,256}"
    % {
        b"used": re.escape(bytes([*_OF_FILE, *_OF_FUNCTION, _ONE_CHIP_ONLY])),
        b"sized": b"|".join(rb"\x%02x\0.{%d}" % (size, size) for size in range(4, 256, 4)),
    },
    re.DOTALL,
)
#: A run of file-level records, which can be unpacked in one go.
_FIGURES = re.compile(rb"(?:\x04[%b]\x08\0.{8}){1,256}" % re.escape(bytes(_OF_FILE)), re.DOTALL)

#: nvcc marks what is private to a file with a hash of the file's path.
#: The groups are the digits before such a namespace, its start, and its file name's length.
_PRIVATE_NAMESPACE = re.compile(r"(\d{2,3})(_(?:GLOBAL__N_|INTERNAL)_[0-9a-f]{8}_(\d{1,3})_)")
_PRIVATE_PREFIX = re.compile(r"__nv_static_(\d{1,4})_")
#: The registers that a store writes, by the three bits of its size.
_STORED = 1, 1, 1, 1, 1, 2, 4, 4
#: STS and LDS. With `enable_smem_spilling` they are marked too, but ptxas counts no spill there.
_IN_SHARED = 0x388, 0x984, 0xEF48, 0xEF58


class _Records:
    """The attributes that are used, from some sections of records."""

    def __init__(self, cubin: Elf, sections: list[ElfSection]) -> None:
        #: By attribute, and then by the symbol's number.
        self.figures: dict[int, dict[int, int]] = {each: {} for each in _OF_FILE}
        #: By attribute, and then by the section of code that they describe.
        self.values: defaultdict[int, dict[int, list[bytes]]] = defaultdict(dict)
        _check_apart(cubin, sections)
        for each in sections:
            self._read(cubin.data, each)

    def _read(self, content: memoryview, section: ElfSection) -> None:
        position, end, owner = section.offset, section.offset + section.size, section.info
        if end > len(content):
            raise DamageError("it is cut short")
        while position < end and (unused := _UNUSED.match(content, position, end)):
            if (position := unused.end()) + _RECORD.size > end:
                break
            form, attribute, value = _RECORD.unpack_from(content, position)
            if not owner and attribute in _OF_FILE:
                if not (run := _FIGURES.match(content, position, end)):
                    break
                for attribute, symbol, figure in _FIGURE.iter_unpack(run[0]):
                    self.figures[attribute][symbol] = figure
                position = run.end()
            elif 0 < form <= _SIZED:
                start = position + (_RECORD.size if form == _SIZED else 2)
                position = start + (value if form == _SIZED else 2)
                stated = content[start:position].tobytes()
                self.values[attribute].setdefault(owner, []).append(stated)
            else:
                break
        if position != end:
            raise DamageError("its metadata is corrupt")


def read_cubin(
    cubin: Elf, file: str, chip: str | None, target: str | None, *, fingerprints: bool
) -> list[Compiled]:
    """The cubin's kernels, or none if it does not run on `chip`. `target` is the fat binary's."""
    sm, suffix = _sm(cubin)
    target = target or f"sm_{sm}{suffix}"
    if chip and not chips.runs_on(target, chip):
        return []
    if cubin.data[_TYPE] == _UNLINKED:
        return []  # with `-rdc`, registers and stack are known once the callees are linked in
    if not (symbols := [s for s in cubin.symbols() if s.is_function]):
        if any(each.info for each in cubin.by_kind[_RECORDS]):
            raise DamageError("it has lost its symbols")
        return []
    codes = read_functions(cubin, symbols) if fingerprints else {}
    records = _Records(cubin, cubin.by_kind[_RECORDS])
    registers, frames, stacks = (records.figures[each] for each in _OF_FILE)
    threads = records.values[_MOST_THREADS] | records.values[_REQUIRED_THREADS]
    barriers = {n: _barriers(own[0]) for n, own in records.values[_BARRIERS].items()}
    annotations = records.values[_ANNOTATIONS]
    shared = _shared_memory(cubin)
    # Earlier files do not count it, and it is added only by the last link.
    reserved = chips.RESERVED_SHARED if sm >= 90 and cubin.data[_TYPE] != _EXTENSIBLE else 0
    chip = chip or chips.chip_of(target)  # code for sm_80 gets the limits of the sm_89 that runs it
    entries = {each.section: each for each in symbols if each.other & _IS_KERNEL}
    _check_apart(cubin, [cubin.sections[number] for number in entries])
    callees = _callees(symbols) if sm >= 70 else {}
    allocating = using_alloca(cubin, codes) if sm >= 70 else set()
    kernels = []
    for number, symbol in entries.items():
        section = cubin.sections[number]
        footprint, (waves, limit) = _resources(
            chip,
            # The older ABI has these two in the section's header.
            registers.get(symbol.number, section.info >> 24),
            barriers.get(number) or section.flags >> 20 & 0x1F,
            shared.get(number, 0) - reserved,
            threads[number][0] if number in threads else None,
        )
        (name, mangled), stack = _names(symbol.name), stacks.get(symbol.number)
        scratch = frames.get(symbol.number, 0) if stack is None or stack == _UNKNOWN else stack
        # By position, which is much faster. The figures that are None are AMD's.
        kernel = Kernel(
            name, mangled, target, file, None, None, None, None, None,
            scratch, footprint.lds, waves, section.size, limit,
        )  # fmt: skip
        kernel.registers = footprint.registers
        held = callees.get(number)
        recursive = held and recurses(cubin.content(section), held, scratch, sm)
        if stack == _UNKNOWN or recursive or number in allocating:
            kernel.dynamic_stack = True
        elif not fingerprints:  # a mere listing has not searched the code for `alloca`
            kernel.dynamic_stack = None
        if marks := annotations.get(number):
            kernel.spills = _spills(marks, cubin.content(section), sm)
        fingerprint = codes[number].fingerprint if fingerprints else b""
        kernels.append(Compiled(kernel, fingerprint, footprint))
    return kernels


def read_functions(cubin: Elf, symbols: Iterable[Symbol]) -> dict[int, Code]:
    """By the number of its section. Without `-rdc`, a kernel's section holds its callees too."""
    places = {each.number: each.section for each in symbols}
    sections = {number: cubin.sections[number] for number in places.values()}
    graphs = cubin.by_kind[_CALL_GRAPH]
    _check_apart(cubin, [*sections.values(), *graphs])
    calls = defaultdict(list)
    for caller, callee in _pairs(map(cubin.content, graphs)):
        if caller in places and callee in places:
            calls[places[caller]].append(places[callee])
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


def _callees(symbols: list[Symbol]) -> dict[int, set[int]]:
    """By section, where the functions that are no kernels start."""
    starts = defaultdict[int, set[int]](set)
    for each in symbols:
        if not each.other & _IS_KERNEL:
            starts[each.section].add(each.address)
    return starts


@lru_cache(maxsize=4096)
def _resources(
    chip: str, registers: int, barriers: int, shared: int, threads: bytes | None
) -> tuple[Footprint, Occupancy]:
    """Cached, since the instances of a template mostly use the same."""
    if not registers or shared > _UNKNOWN:
        raise DamageError("its metadata is corrupt")
    block = 0 if threads is None else _block_size(threads)
    footprint = Footprint(chip, registers, max(shared, 0), chips.WARP, block, barriers=barriers)
    return footprint, chips.occupancy(footprint)


@lru_cache(maxsize=4096)
def _names(symbol: bytes) -> tuple[str, str]:
    """A kernel's name and its symbol. Cached, since each target has the same kernels."""
    if len(symbol) > MAX_NAME:
        raise DamageError("its metadata is corrupt")
    text = symbol.decode(errors="replace")
    return without_path_hashes(text), text


def without_path_hashes(symbol: str) -> str:
    """As it would be in any folder. A private namespace becomes the usual anonymous one."""
    if prefix := _PRIVATE_PREFIX.match(symbol):
        symbol = symbol[prefix.end() + int(prefix[1]) + 1 :] or symbol
    if "_GLOBAL__N_" not in symbol and "_INTERNAL_" not in symbol:
        return symbol
    pieces, position = [], 0
    while found := _PRIVATE_NAMESPACE.search(symbol, position):
        # Its length follows the name before it, which may end in a digit, as `sm90` does.
        digits, least = found[1], len(found[2]) + int(found[3])
        length = digits[-2:] if int(digits[-2:]) >= least else digits
        pieces += [symbol[position : found.end(1) - len(length)], "12_GLOBAL__N_1"]
        position = found.end(1) + int(length)
    return "".join([*pieces, symbol[position:]])


def _sm(cubin: Elf) -> tuple[int, str]:
    """The chip's number, and the end of the target's name."""
    if cubin.data[: len(_OLDER)] == _OLDER:
        return cubin.flags & 0xFF, "a" if cubin.flags & 0x800 else ""
    sections = cubin.by_kind[_COMPATIBILITY]
    stated = chain(*_Records(cubin, sections[:1]).values[_ONE_CHIP_ONLY].values())
    return cubin.flags >> 8 & 0xFF, "a" if cubin.flags & 0x8 or any(map(any, stated)) else ""


def _check_apart(cubin: Elf, sections: Iterable[ElfSection]) -> None:
    """Reject overlapping sections, which could make a small file very slow to read."""
    if sum([each.size for each in sections]) > cubin.size:
        raise DamageError("its sections overlap")


def _pairs(values: Iterable[bytes | memoryview]) -> Iterable[tuple[int, ...]]:
    joined = b"".join(values)
    if len(joined) % _PAIR.size:
        raise DamageError("its metadata is corrupt")
    return _PAIR.iter_unpack(joined)


def _shared_memory(cubin: Elf) -> dict[int, int]:
    """By the section of code that uses it."""
    others = (own for kind, own in cubin.by_kind.items() if kind not in (elf.PROGRAM, _RECORDS))
    return {each.info: each.size for each in cubin.starting_with(b".nv.shared.", chain(*others))}


def _barriers(value: bytes) -> int:
    return cut(memoryview(value), 0, 1)[0]


def _block_size(value: bytes) -> int:
    threads: int = prod(_TRIPLE.unpack(cut(memoryview(value), 0, _TRIPLE.size)))
    return min(threads, chips.MAX_BLOCK)


def _spills(annotations: list[bytes], code: memoryview, sm: int) -> int:
    """The registers that are stored: a quarter of ptxas's "bytes spill stores".

    The file only marks the instructions that spill or refill, so each one's size is decoded.
    """
    marked = _pairs(annotations)
    return sum(_stored(code, offset, sm) for kind, offset in marked if kind == _SPILL_OR_REFILL)


def _stored(code: memoryview, offset: int, sm: int) -> int:
    """An unknown instruction counts as one register, so it is not missed."""
    if sm >= 70:
        word = int.from_bytes(cut(code, offset, 16), "little")
        opcode, size, load, store = word & 0xFFF, word >> 73 & 7, 0x983, 0x387
    else:
        word = int.from_bytes(cut(code, offset, 8), "little")
        opcode, size, load, store = word >> 48 & 0xFFF8, word >> 48 & 7, 0xEF40, 0xEF50
    return 0 if opcode in _IN_SHARED else {load: 0, store: _STORED[size]}.get(opcode, 1)
