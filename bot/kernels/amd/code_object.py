"""The kernels of one code object: an ELF file whose note lists them in MessagePack."""

from collections.abc import Iterator
from typing import Annotated, Literal

import msgspec

from bot.kernel_results import MAX_NAME, Kernel
from bot.kernels.amd.chips import (
    chip_of,
    generation,
    occupancy,
    runs_on,
    target_in,
    target_of_flags,
    vgpr_granule,
)
from bot.kernels.amd.fingerprint import read_functions
from bot.kernels.calls import Code
from bot.kernels.compiled import Compiled, Footprint
from bot.kernels.elf import MAGIC, Elf, Symbol, cut
from bot.kernels.limits import DamageError

#: With the OS ABI of AMD's runtime.
CODE_OBJECT_MAGIC = MAGIC + b"\x01\x40"

_METADATA_NOTE = b"AMDGPU\0", 32
#: Where COMPUTE_PGM_RSRC1 is in a kernel's descriptor, and its bit for workgroup-processor mode.
_RESOURCES, _TWO_UNITS = 48, 1 << 29

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]
_Name = Annotated[str, msgspec.Meta(max_length=MAX_NAME)]


class _KernelMetadata(msgspec.Struct, rename=lambda name: f".{name}", gc=False):
    name: _Name
    vgpr_count: _Count
    sgpr_count: _Count
    symbol: _Name = ""
    agpr_count: _Count = 0
    vgpr_spill_count: _Count = 0
    sgpr_spill_count: _Count = 0
    private_segment_fixed_size: _Count = 0
    group_segment_fixed_size: _Count = 0
    wavefront_size: Literal[32, 64] = 64
    max_flat_workgroup_size: _Count = 1024
    workgroup_processor_mode: bool | int | None = None
    uses_dynamic_stack: bool | int = False


class _Metadata(msgspec.Struct, rename=lambda name: f"amdhsa.{name}"):
    kernels: list[_KernelMetadata]
    target: _Name = ""


_DECODER = msgspec.msgpack.Decoder(_Metadata)


def read_code_object(
    elf: Elf, file: str, chip: str | None, *, fingerprints: bool
) -> list[Compiled]:
    """Its kernels, named by their symbols. It has none if it is not for `chip`."""
    notes = list(_metadata(elf))
    if not notes:
        raise DamageError("it has no metadata of version 3 or later")
    target = target_in(notes[0].target) or target_of_flags(elf.flags)
    if chip and not runs_on(target, chip):
        return []
    symbols = list(elf.symbols())
    by_name = {each.name: each for each in symbols}
    functions = (each for each in symbols if each.is_function)
    codes = read_functions(elf.data, functions, generation(target), fingerprints=fingerprints)
    kernels = []
    # Code that was optimised in several parts has a note for each.
    for entry in (each for note in notes for each in note.kernels):
        descriptor = (entry.symbol or f"{entry.name}.kd").encode()
        function = by_name.get(descriptor.removesuffix(b".kd")) or by_name.get(entry.name.encode())
        if not function or not function.is_function:
            raise DamageError("a kernel in its metadata has no code")
        footprint = _footprint(entry, target, _resources(elf, by_name.get(descriptor)))
        kernels.append(_compiled(entry, target, file, codes[function.offset], footprint))
    return kernels


def _metadata(elf: Elf) -> Iterator[_Metadata]:
    try:
        yield from map(_DECODER.decode, elf.notes(*_METADATA_NOTE))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise DamageError("its metadata is corrupt") from None


def _resources(elf: Elf, descriptor: Symbol | None) -> int:
    if not descriptor:
        return 0
    return int.from_bytes(cut(elf.data, descriptor.offset + _RESOURCES, 4), "little")


def _footprint(entry: _KernelMetadata, target: str, resources: int) -> Footprint:
    # The descriptor reserves more VGPRs than the code uses when the source caps its own waves.
    reserved = ((resources & 0x3F) + 1) * vgpr_granule(target, entry.wavefront_size)
    mode = entry.workgroup_processor_mode
    return Footprint(
        chip=chip_of(target),
        registers=max(entry.vgpr_count, reserved),
        sgprs=entry.sgpr_count,
        lds=entry.group_segment_fixed_size,
        lanes=entry.wavefront_size,
        workgroup_size=max(entry.max_flat_workgroup_size, 1),
        spans_two_units=bool(resources & _TWO_UNITS if mode is None else mode),
    )


def _compiled(
    entry: _KernelMetadata, target: str, file: str, code: Code, footprint: Footprint
) -> Compiled:
    waves, limit = occupancy(footprint)
    kernel = Kernel(
        name=entry.name,
        symbol=entry.name,
        target=target,
        file=file,
        vgprs=entry.vgpr_count,
        agprs=entry.agpr_count,
        sgprs=entry.sgpr_count,
        vgpr_spills=entry.vgpr_spill_count,
        sgpr_spills=entry.sgpr_spill_count,
        scratch=entry.private_segment_fixed_size,
        lds=entry.group_segment_fixed_size,
        occupancy=waves,
        code_bytes=code.size,
        limited_by=limit,
        dynamic_stack=bool(entry.uses_dynamic_stack),
    )
    return Compiled(kernel, code.fingerprint, footprint)
