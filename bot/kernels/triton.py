"""What Triton's cache says of a variant, in the files beside its code object.

The cache does not record a variant's `constexpr` values. The shapes of its tiles stand in for them.
"""

import re
from contextlib import suppress
from math import prod
from pathlib import Path
from typing import Annotated

import msgspec

from bot.kernel_results import Kernel
from bot.kernels.compiled import Compiled, Footprint
from bot.kernels.limits import MIB, DamageError
from bot.kernels.targets import occupancy

_MAX_READ = 4 * MIB
_TILE = re.compile(rb"tensor<(\d{1,9}(?:x\d{1,9}){0,7})x")
_SIGNATURE = re.compile(rb"tt\.func public .*")
_ARGUMENT_TYPE = re.compile(rb": (!?[\w.<>]+(?: \{[^{}]*\})?)")
_OPERATION = re.compile(rb"= (?:arith\.constant (?:dense<)?)?([\w.+-]{1,40})")
_MAX_OPERATIONS = 200

_Count = Annotated[int, msgspec.Meta(ge=0, lt=2**32)]


class _Options(msgspec.Struct):
    num_warps: _Count
    shared: _Count
    num_stages: _Count | None = None
    num_ctas: _Count | None = None
    waves_per_eu: _Count | None = None
    matrix_instr_nonkdim: _Count | None = None
    kpack: _Count | None = None
    maxnreg: _Count | None = None

    def __str__(self) -> str:
        """Without those that are at their defaults."""
        values = msgspec.structs.asdict(self)
        usual = {"shared": self.shared, "num_ctas": 1, "kpack": 1}
        return ", ".join(f"{k}={v}" for k, v in values.items() if v and v != usual.get(k))


def describe_variant(compiled: Compiled, path: Path) -> None:
    """Add what the cache knows, if `path` is a code object in it."""
    text = read_beside(path, ".json")
    if b'"num_warps"' not in text:
        return
    try:
        options = msgspec.json.decode(text, type=_Options)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        raise DamageError("the Triton metadata beside it is corrupt") from None
    source = read_beside(path, ".ttir")
    tiles = sorted({each.decode() for each in _TILE.findall(source)})
    signature = _SIGNATURE.search(source)
    arguments = _ARGUMENT_TYPE.findall(signature[0]) if signature else []
    compiled.options, compiled.tiles = str(options), " ".join(tiles)
    compiled.arguments = b", ".join(arguments).decode(errors="replace")
    compiled.body = b" ".join(sorted(set(_OPERATION.findall(source)))[:_MAX_OPERATIONS]).decode()

    kernel = compiled.kernel
    largest = max(tiles, key=lambda tile: prod(map(int, tile.split("x"))), default=None)
    kernel.variant = f"tile {largest}, {options}" if largest else str(options)
    kernel.lds += options.shared
    set_launch_occupancy(kernel, compiled.footprint)


def set_launch_occupancy(kernel: Kernel, footprint: Footprint) -> None:
    """`kernel.lds` includes what Triton asks for at launch, and the footprint does not."""
    waves, _ = occupancy(footprint._replace(lds=kernel.lds))
    if waves != kernel.occupancy:
        kernel.launch_occupancy = waves


def read_beside(code_object: Path, suffix: str) -> bytes:
    """The start of another file of the same variant, or nothing."""
    path = code_object.with_suffix(suffix)
    with suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(_MAX_READ)
    return b""
