"""NVIDIA's kernels, through nvdisasm. cuobjdump just calls nvdisasm too."""

import os
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.disassembly import nvidia_instructions
from bot.disassembly.inline_assembly import Corrections, corrections_in
from bot.disassembly.nvidia_instructions import Function
from bot.disassembly.programs import ProgramError, Programs, is_program
from bot.disassembly.source_lines import own_line
from bot.disassembly.wanted import NOT_FOUND, Wanted, find_again
from bot.kernels.calls import reached_from
from bot.kernels.elf import Elf
from bot.kernels.limits import MAX_DISASSEMBLED_BYTES
from bot.kernels.listing import Listing, Operation
from bot.kernels.nvidia.cubin import read_functions
from bot.kernels.triton import read_beside

#: From the folder of a virtual environment's programs.
_IN_TRITON = "../lib/python3*/site-packages/triton/backends/nvidia/bin"


def disassemble(kernels: Sequence[Wanted], root: Path, programs: Programs) -> list[Listing | str]:
    if not (nvdisasms := _nvdisasms(programs)):
        return ["there is no nvdisasm on PATH, in CUDA's folder or in Triton's"] * len(kernels)
    with TemporaryDirectory() as scratch:
        reader = _Reader(nvdisasms, programs, root, Path(scratch, "code.cubin"))
        found = find_again(kernels, root, programs, reader.listings)
    return [found.get(each, NOT_FOUND) for each in kernels]


def _nvdisasms(programs: Programs) -> list[Path]:
    """The toolkit's, and Triton's for a chip that the toolkit's does not know."""
    env = programs.env
    path = [Path(each) for each in env.get("PATH", "").split(os.pathsep) if each.startswith("/")]
    tools = (folder / name for folder in path for name in ("nvdisasm", "cuobjdump", "nvcc"))
    toolkit = [each.resolve().parent for each in tools if is_program(each)]
    toolkit.append(Path(env.get("CUDA_HOME") or env.get("CUDA_PATH") or "/usr/local/cuda", "bin"))
    places = [*path, *toolkit], [each for folder in path for each in folder.glob(_IN_TRITON)]
    found = ([p for folder in each if is_program(p := folder / "nvdisasm")] for each in places)
    return list(dict.fromkeys(each[0] for each in found if each))


class _Reader:
    def __init__(self, nvdisasms: list[Path], programs: Programs, root: Path, copy: Path) -> None:
        self._nvdisasms, self._programs, self._copy = nvdisasms, programs, copy
        self._root = root
        roots = root.absolute(), root.resolve()
        self._line = cache(lambda frames: own_line(frames, roots))

    def listings(self, cubin: Elf, kernels: list[Wanted]) -> dict[Wanted, Listing | str]:
        """Listings of the kernels still in this cubin, from one nvdisasm call."""
        symbols = [each for each in cubin.symbols() if each.is_function]
        codes = read_functions(cubin, symbols)
        by_name = {each.name: each for each in symbols}
        # A section is named after the function at its start.
        starts = {s.section: s for s in sorted(symbols, key=lambda s: s.address, reverse=True)}
        wanted = {}
        for kernel in kernels:
            symbol = by_name.get(kernel.symbol.encode())
            if symbol and codes[symbol.section].fingerprint == kernel.fingerprint:
                reached = reached_from(symbol.section, codes)
                if sum(codes[each].size for each in reached) <= MAX_DISASSEMBLED_BYTES:
                    wanted[kernel] = [starts[each] for each in reached]
        if not wanted:
            return {}
        self._copy.write_bytes(cubin.data[: cubin.size])
        numbers = {each.number for own in wanted.values() for each in own}
        corrections = corrections_in(read_beside(self._root / kernels[0].file, ".ptx"))
        try:
            functions = self._functions(numbers, corrections)
        except ProgramError as error:
            return dict.fromkeys(wanted, str(error))
        return {
            kernel: self._listing(
                [functions.get(each.name.decode(errors="replace")) for each in own], kernel
            )
            for kernel, own in wanted.items()
        }

    def _functions(self, numbers: set[int], corrections: Corrections) -> dict[str, Function]:
        options = ["--print-code", "--print-line-info-inline"]
        if corrections:
            options.append("--print-line-info-ptx")
        options += "--cuda-function-index", ",".join(map(str, sorted(numbers)))
        output = self._output(*options, self._copy)
        return nvidia_instructions.functions(output, corrections)

    def _output(self, *arguments: str | Path) -> str:
        *earlier, last = self._nvdisasms
        for each in earlier:
            with suppress(ProgramError):
                return self._programs.output(each, *arguments)
        return self._programs.output(last, *arguments)

    def _listing(self, wanted: list[Function | None], kernel: Wanted) -> Listing | str:
        functions = [each for each in wanted if each and each.instructions]
        if len(functions) < len(wanted):
            return "nvdisasm did not list its instructions"
        counts = Counter(
            Operation(kind, width, depth, *self._line(frames))
            for each in functions
            for kind, width, depth, frames in nvidia_instructions.operations(each)
        )
        operations = [each._replace(times=times) for each, times in counts.items()]
        lines = (line for each in functions for line in nvidia_instructions.text(each))
        return Listing(operations, "\n".join(lines) if kernel.with_text else "")
