"""What llvm-objdump's lines mean, for AMD's GPUs. Mnemonics differ by generation."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from bot.kernels.listing import OperationKind
from bot.kernels.loops import Jump, loop_depths

#: The mnemonic, its operands, its address and its first word.
LINE = re.compile(r"^\t(\S+) *([^/\n]*)// ([0-9A-F]+): (\w+)", re.MULTILINE)
Line = tuple[str, str, str, str]

_ACCESS = re.compile(r"(?:global|flat|buffer)_(load|store)_(\w+)")
_WIDTHS = {
    r"dwordx4|b128": 16,
    r"dwordx3|b96": 12,
    r"dwordx2|b64": 8,
    r"dword|b32": 4,
    r"byte|[uib]8": 1,
    r"short|[uib]16": 2,
}
_CLASSES: dict[OperationKind, str] = {
    "matrix": r"v_(?:mfma|smfmac|wmma|swmmac)_",
    "fp64": r"v_\w*_f64",
    "atomics": r"(?:global|flat|buffer|s|s_buffer)_atomic_"
    r"|ds_(?:pk_)?(?:add|sub|rsub|inc|dec|min|max|and|or|xor|cmpst|cmpstore|wrxchg|storexchg)",
    "barriers": r"s_barrier(?:_wait)?$",
    "calls": r"s_(?:swappc_b64|swap_pc_i64|call_[bi]64)",
    "division": r"v_rcp_iflag_f32",
    "scalar-loads": r"s_load_",
}
#: No instruction divides integers. The routine for 64 bits is known by this factor, nearly 2**64.
_DIVIDES_64 = "0x5f7ffffc"
_BRANCHES = "s_branch", "s_cbranch_"
_ENDS = "s_endpgm", "s_setpc_", "s_set_pc_"
_GETS_PC = "s_getpc_", "s_get_pc_"
_ADDS = "s_add_u32", "s_addc_u32", "s_add_co_u32", "s_add_co_ci_u32", "s_add_nc_u64"
#: The additions that form an address come within this many instructions of s_getpc.
_REACH = 6


class Found(NamedTuple):
    address: int
    kind: OperationKind
    width: int
    depth: int | None = None


def is_understood(lines: Sequence[Line]) -> bool:
    """An old disassembler prints new instructions as data, and they would seem to be gone."""
    return sum(each[0].startswith((".", "<")) for each in lines) * 100 < len(lines)


def operations(lines: Sequence[Line]) -> list[Found]:
    """The operations in one function's lines."""
    found = [
        Found(int(address, 16), *meaning)
        for mnemonic, operands, address, _ in lines
        # Before gfx940, scratch is reached through a buffer with no offset in a register.
        if (meaning := _meaning(mnemonic)) and not (mnemonic[0] == "b" and " off, s[" in operands)
    ]
    found += (Found(int(line[2], 16), "division", 0) for line in lines if _DIVIDES_64 in line[1])
    if nested := [each.address for each in found if each.kind in ("barriers", "scalar-loads")]:
        depths = loop_depths(int(lines[0][2], 16), list(_jumps(lines)), nested)
        depth_at = dict(zip(nested, depths or (), strict=False))
        found = [each._replace(depth=depth_at.get(each.address)) for each in found]
    return found


@cache
def _meaning(mnemonic: str) -> tuple[OperationKind, int] | None:
    if access := _ACCESS.fullmatch(mnemonic):
        width = next((size for name, size in _WIDTHS.items() if re.search(name, access[2])), 0)
        return ("load" if access[1] == "load" else "store", width) if width else None
    return next(((kind, 0) for kind, name in _CLASSES.items() if re.match(name, mnemonic)), None)


def _jumps(lines: Sequence[Line]) -> Iterator[Jump]:
    for mnemonic, _, address, word in lines:
        after = int(address, 16) + 4
        if mnemonic.startswith(_BRANCHES):
            yield Jump(after, after + 4 * _words_ahead(word), mnemonic != "s_branch")
        elif mnemonic.startswith(_ENDS):
            yield Jump(after, None)


def _words_ahead(word: str) -> int:
    return (int(word, 16) & 0xFFFF ^ 0x8000) - 0x8000


def text(lines: Sequence[Line]) -> Iterator[str]:
    """Without the distances that change whenever an instruction is added."""
    got_pc = -_REACH
    for number, (mnemonic, operands, _, word) in enumerate(lines):
        shown = operands.rstrip()
        if mnemonic.startswith(_GETS_PC):
            got_pc = number
        elif mnemonic.startswith(_BRANCHES):
            shown = "<back>" if _words_ahead(word) < 0 else "<ahead>"
        elif number - got_pc < _REACH and mnemonic in _ADDS:
            shown = f"{shown.rpartition(', ')[0]}, <address>"
        yield f"{mnemonic} {shown}".rstrip()
