"""NVIDIA's binaries written by hand, for the tests that run without nvcc."""

import struct

import cramjam
import zstandard

from tests.support.code_objects import elf, host

NOP = (0x918).to_bytes(16, "little")
#: STL.64 and LDL.64.
SPILL, REFILL = ((opcode | 5 << 73).to_bytes(16, "little") for opcode in (0x387, 0x983))
_RECORDS = 0x70000000
_PACKINGS = {
    None: (0, bytes),
    "lz4": (0x2000, lambda content: bytes(cramjam.lz4.compress_block(content, store_size=False))),
    "zstd": (0x8000, zstandard.compress),
}


def _record(attribute, *words):
    return struct.pack(f"<BBH{len(words)}I", 4, attribute, 4 * len(words), *words)


def cubin(
    name="k", sm=90, *, registers=32, spills=0, stack=0, shared=0, threads=256, marked=b"", then=b""
):
    """Of one kernel, which stores and loads again `spills` pairs of registers.

    The instructions in `marked` are marked as spills or refills too.
    """
    code = NOP + (SPILL + REFILL) * spills + marked
    own = _record(0x17, 0, 0, 0) + (_record(0x05, threads, 1, 1) if threads else b"")
    own += _record(0x55, *(word for at in range(16, len(code), 16) for word in (1, at)))
    code += then
    symbols = bytes(24) + struct.pack("<IBBHQQ", 1, 0x12, 0x10, 1, 0, len(code))
    sections = [
        (b".text.k", 1, code, 0),
        (b".symtab", 2, symbols, 3),
        (b".strtab", 3, f"\0{name}\0".encode(), 0),
        (b".nv.info", _RECORDS, _record(0x2F, 1, registers) + _record(0x12, 1, stack), 0),
        (b".nv.info.k", _RECORDS, own, 0, 1),
        (b".nv.shared.k", 8, bytes(shared + (1024 if sm >= 90 else 0)), 0, 1),
    ]
    return elf(sections, abi=65, machine=190, flags=sm << 8)


def entry(content, sm=90, packing=None, *, kind=2, flags=0, stated=None):
    flag, pack = _PACKINGS[packing]
    packed = pack(content)
    stored, size = packed + bytes(-len(packed) % 8), len(content) if stated is None else stated
    fields = kind, 64, len(stored), len(packed), sm, flags | flag, size if packing else 0
    return struct.pack("<H2xIQI8xI8xQ8xQ", *fields) + stored


def fat_binary(*entries):
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, sum(map(len, entries))) + b"".join(entries)


def cuda_library(*entries):
    return host(fat_binary(*entries), section=b".nv_fatbin")
