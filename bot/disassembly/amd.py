"""AMD's kernels, through llvm-objdump, and their source lines through llvm-symbolizer.

The wanted functions are copied into one small ELF file for each chip. So one process serves all
files, however large they are, and the labels inside handwritten assembly do not end a function.
"""

import math
import struct
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from bot.disassembly import amd_instructions
from bot.disassembly.amd_instructions import Found
from bot.disassembly.programs import ProgramError, Programs, is_program
from bot.disassembly.source_lines import SourceLine, own_line
from bot.disassembly.wanted import NOT_FOUND, Wanted, find_again
from bot.kernels import elf
from bot.kernels.amd.chips import generation
from bot.kernels.amd.fingerprint import read_functions
from bot.kernels.calls import reached_from
from bot.kernels.elf import Elf
from bot.kernels.limits import MAX_DISASSEMBLED_BYTES
from bot.kernels.listing import Listing, Operation

#: Between two functions, so that data at the end of one does not swallow the start of the next.
_PADDING = struct.pack("<I", 0xBF800000) * 4
#: How many instructions of these classes get a source line. The others all get one.
#: Divisions get none: the compiler hoists their first instruction, so its line is wrong.
_LOCATED = {"fp64": 100, "matrix": 100, "scalar-loads": 100, "division": 0}
_NOWHERE: SourceLine = None, None


@dataclass(eq=False)
class _Function:
    name: str
    #: The start of its code object's header, which says how to decode it, and the chip's flags.
    format: tuple[bytes, int]
    address: int
    code: bytes
    #: A copy of its code object, if that has line tables.
    lines_in: Path | None
    with_text: bool = False
    found: list[Found] = field(default_factory=list)
    lines: dict[int, SourceLine] = field(default_factory=dict)
    text: str = ""
    problem: str | None = None


class _Frame(msgspec.Struct, rename="pascal"):
    file_name: str = ""
    line: int = 0


class _Answer(msgspec.Struct, rename="pascal"):
    symbol: list[_Frame] = []


def disassemble(kernels: Sequence[Wanted], root: Path, programs: Programs) -> list[Listing | str]:
    if not (objdumps := _programs("llvm-objdump", programs)):
        return ["there is no llvm-objdump on PATH or in ROCm's folder"] * len(kernels)
    with TemporaryDirectory() as scratch:
        copies = (Path(scratch, f"{number}.co") for number in count())
        code = find_again(kernels, root, programs, lambda c, k: _functions_in(c, k, next(copies)))
        by_format = defaultdict(list)
        for function in dict.fromkeys(each for own in code.values() for each in own):
            by_format[function.format].append(function)
        for functions in by_format.values():
            _decode(functions, objdumps, Path(scratch, "code"), programs)
        located = [f for functions in by_format.values() for f in functions if f.lines_in]
        with suppress(ProgramError, msgspec.DecodeError, ValueError):
            _locate(located, objdumps[0], root, programs)
    return [_listing(code[each]) if each in code else NOT_FOUND for each in kernels]


def _programs(name: str, programs: Programs) -> list[Path]:
    """ROCm's, and the newest on PATH for a chip that ROCm's does not know."""
    rocm = Path(programs.env.get("ROCM_PATH") or "/opt/rocm")
    own = [path for each in ("llvm", "lib/llvm") if is_program(path := rocm / each / "bin" / name)]
    return list(dict.fromkeys(filter(None, [*own[:1], programs.newest(name)])))


def _functions_in(
    code_object: Elf, kernels: Sequence[Wanted], copy: Path
) -> dict[Wanted, list[_Function]]:
    """Each kernel that is still there, followed by the functions that it calls."""
    symbols = [each for each in code_object.symbols() if each.is_function]
    codes = read_functions(code_object.data, symbols, generation(kernels[0].target))
    by_name, by_offset = {s.name: s for s in symbols}, {s.offset: s for s in symbols}
    header = bytes(code_object.data[:16]), code_object.flags
    lines_in = copy if code_object.sections_named(b".debug_line") else None
    functions: dict[int, _Function] = {}
    found = {}
    for kernel in kernels:
        symbol = by_name.get(kernel.symbol.encode())
        if not symbol or codes[symbol.offset].fingerprint != kernel.fingerprint:
            continue
        reached = reached_from(symbol.offset, codes)
        if sum(codes[offset].size for offset in reached) > MAX_DISASSEMBLED_BYTES:
            continue
        for offset in set(reached) - functions.keys():
            name, address = by_offset[offset].name, by_offset[offset].address
            code = bytes(code_object.data[offset : offset + codes[offset].size])
            functions[offset] = _Function(repr(name)[2:-1], header, address, code, lines_in)
        found[kernel] = [functions[offset] for offset in reached]
        for each in found[kernel]:
            each.with_text |= kernel.with_text
    if found and lines_in:
        lines_in.write_bytes(code_object.data[: code_object.size])
    return found


def _decode(
    functions: list[_Function], objdumps: Sequence[Path], path: Path, programs: Programs
) -> None:
    """Disassemble functions of one chip, and set each one's `found` and `text`, or `problem`."""
    code, starts = bytearray(), []
    for each in functions:
        starts.append(len(code))
        code += each.code + bytes(-len(each.code) % 4) + _PADDING
    identity, flags = functions[0].format
    path.write_bytes(elf.with_only_code(identity, flags, code))
    lines, problem = [], "its code object names no chip"
    for objdump in objdumps if flags & 0xFF else ():
        try:
            lines = amd_instructions.LINE.findall(programs.output(objdump, "-d", path))
            problem = f"{objdump.name} does not know its instructions"
            break
        except ProgramError as error:
            problem = str(error)

    def position(address: int) -> int:
        return bisect_left(lines, address, key=lambda line: int(line[2], 16))

    for function, start in zip(functions, starts, strict=True):
        end = position(start + len(function.code))
        own = lines[position(start) : end]
        # The padding after it shows that the output was not cut short.
        if end == len(lines) or not amd_instructions.is_understood(own):
            function.problem = problem
            continue
        shift, found = function.address - start, amd_instructions.operations(own)
        function.found = [Found(each.address + shift, *each[1:]) for each in found]
        function.text = "\n".join(amd_instructions.text(own)) if function.with_text else ""


def _locate(functions: list[_Function], objdump: Path, root: Path, programs: Programs) -> None:
    """Uses llvm-symbolizer, because llvm-objdump puts inlined code in HIP's headers."""
    asked = [(each, address) for each in functions for address in _worth_a_line(each.found)]
    if not asked:
        return
    beside = objdump.resolve().with_name("llvm-symbolizer")
    for symbolizer in [beside] if is_program(beside) else _programs(beside.name, programs)[:1]:
        questions = "".join(f'"{each.lines_in}" {address:#x}\n' for each, address in asked)
        options = "--output-style=JSON", "--functions=none"
        answers = programs.output(symbolizer, *options, given=questions).split("\n")[:-1]
        known: dict[tuple[tuple[str, int], ...], SourceLine] = {}
        decode, roots = msgspec.json.Decoder(_Answer).decode, (root.absolute(), root.resolve())
        for (function, address), answer in list(zip(asked, answers, strict=True)):
            frames = tuple((each.file_name, each.line) for each in decode(answer).symbol)
            if frames not in known:
                known[frames] = own_line(frames, roots)
            function.lines[address] = known[frames]


def _worth_a_line(found: Iterable[Found]) -> Iterator[int]:
    seen = Counter[str]()
    for each in found:
        seen[each.kind] += 1
        if seen[each.kind] <= _LOCATED.get(each.kind, math.inf):
            yield each.address


def _listing(functions: list[_Function]) -> Listing | str:
    if problem := next((each.problem for each in functions if each.problem), None):
        return problem
    counts = Counter(
        Operation(each.kind, each.width, each.depth, *function.lines.get(each.address, _NOWHERE))
        for function in functions
        for each in function.found
    )
    operations = [each._replace(times=times) for each, times in counts.items()]
    kernel, *callees = functions
    texts = [kernel.text, *(f"{each.name}:\n{each.text}" for each in callees if kernel.text)]
    return Listing(operations, "\n".join(texts))
