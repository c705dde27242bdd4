"""What nvdisasm's lines mean."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import NamedTuple

from bot.disassembly.inline_assembly import Corrections
from bot.kernels.listing import OperationKind
from bot.kernels.loops import Jump, loop_depths
from bot.kernels.nvidia.cubin import without_path_hashes

_LINE = re.compile(
    r"""^(?: \ +/\*(?P<address>[0-9a-f]{1,8})\*/ [ {]+ (?P<guard>@\S+\ )?
             (?P<mnemonic>[A-Z][\w.]*) (?P<operands>[^;\n]*)
           | \t//\#\#\ File\ "(?P<file>[^"\n]*)",\ line\ (?P<line>\d{1,9})
           | (?P<label>\S+):$ )""",
    re.MULTILINE | re.VERBOSE,
)
_LABEL = re.compile(r"`\((\.L_\w+)\)")
_SECTION = ".text."
#: What nvdisasm calls the file of a line of the PTX.
_PTX = ".nv_debug_ptx_txt"

#: LD and ST take any address, and LDGSTS copies from global to shared memory.
_ACCESSES: dict[str, OperationKind] = {
    "LDG": "load",
    "LD": "load",
    "LDGSTS": "load",
    "STG": "store",
    "ST": "store",
}
_WIDTHS = {"256": 32, "128": 16, "64": 8, "U16": 2, "S16": 2, "U8": 1, "S8": 1}
_CLASSES: dict[OperationKind, str] = {
    "matrix": r"[A-Z]*MMA\b",
    "fp64": r"D(?:ADD|MUL|FMA|SETP?|MNMX)\b|.*\.F64\b",
    "atomics": r"(?:ATOM[GS]?|REDG?)\b",
    "barriers": r"BAR\.(?:SYNC|RED)",
    "calls": r"(?:CALL|J?CAL)\b",
    # No instruction divides integers. Their routine starts by making a float, rounded up.
    "division": r"U?I2F(?:\.\w+)*\.RP\b",
}
#: ptxas calls routines of its own for the rare cases of a division or a root, and may jump by CALL.
_NO_CALL = re.compile(r"__cuda_sm\d|\(\.L_")

#: The line of an instruction, and then those at which it was inlined.
Frames = tuple[tuple[str, int], ...]


class Instruction(NamedTuple):
    guard: str
    mnemonic: str
    operands: str
    frames: Frames


@dataclass
class Function:
    """One section of code, with the callees that it holds."""

    instructions: list[Instruction] = field(default_factory=list)
    #: The index of the instruction after each label.
    labels: dict[str, int] = field(default_factory=dict)


def functions(output: str, corrections: Corrections) -> dict[str, Function]:
    """By name."""
    found: dict[str, Function] = {}
    function, pending = Function(), list[tuple[str, int]]()
    frames: Frames = ()
    ptx_line = 0
    for address, guard, mnemonic, operands, file, line, label in _LINE.findall(output):
        if address:
            if pending:
                frames, pending = tuple(pending), []
            source = _corrected(frames, corrections.get(ptx_line))
            function.instructions.append(Instruction(guard, mnemonic, operands.rstrip(), source))
        elif file.startswith(_PTX):
            ptx_line = int(line)
        elif line:
            pending.append((file, int(line)))
        elif label.startswith(_SECTION):
            function, frames = found.setdefault(label.removeprefix(_SECTION), Function()), ()
        else:
            function.labels[label] = len(function.instructions)
    return found


def _corrected(frames: Frames, correction: tuple[int, int] | None) -> Frames:
    if frames and correction and frames[0][1] == correction[0]:
        return (frames[0][0], correction[1]), *frames[1:]
    return frames


def operations(function: Function) -> Iterator[tuple[OperationKind, int, int | None, Frames]]:
    """The kind, width, loop depth and source of each instruction that can give an event."""
    found = [
        (number, each, *meaning)
        for number, each in enumerate(function.instructions)
        if (meaning := _meaning(each.mnemonic)) and not _NO_CALL.search(each.operands)
    ]
    barriers = [number for number, _, kind, _ in found if kind == "barriers"]
    depths = loop_depths(0, list(_jumps(function)), barriers) if barriers else None
    depth_at = dict(zip(barriers, depths or (), strict=False))
    for number, each, kind, width in found:
        # The compiler hoists a division's first instruction, so its line is wrong.
        yield kind, width, depth_at.get(number), () if kind == "division" else each.frames


@cache
def _meaning(mnemonic: str) -> tuple[OperationKind, int] | None:
    opcode, *modifiers = mnemonic.split(".")
    if opcode in _ACCESSES:
        return _ACCESSES[opcode], next((_WIDTHS[m] for m in modifiers if m in _WIDTHS), 4)
    return next(((kind, 0) for kind, name in _CLASSES.items() if re.match(name, mnemonic)), None)


def _jumps(function: Function) -> Iterator[Jump]:
    """Uses instruction indexes as addresses."""
    for number, each in enumerate(function.instructions):
        opcode, label = each.mnemonic.partition(".")[0], _LABEL.search(each.operands)
        if opcode in ("BRA", "CALL") and label and label[1] in function.labels:
            is_conditional = bool(each.guard) or "," in each.operands or "DIV" in each.mnemonic
            yield Jump(number + 1, function.labels[label[1]], is_conditional)
        elif opcode in ("EXIT", "RET"):
            yield Jump(
                number + 1, None, bool(each.guard or each.operands.startswith((" P", " !P")))
            )


def text(function: Function) -> Iterator[str]:
    """Without the labels and padding that change whenever an instruction is added."""
    for number, each in enumerate(function.instructions):
        operands = without_path_hashes(each.operands)
        if label := _LABEL.search(operands):
            is_back = function.labels.get(label[1], number + 1) <= number
            operands = operands.replace(label[0], "<back>" if is_back else "<ahead>")
        if each.mnemonic != "NOP":
            yield f"{each.guard}{each.mnemonic}{operands}"
