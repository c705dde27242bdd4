"""How much a binary may ask of the reader. docs/kernels.md states these figures."""

MIB = 2**20

MAX_FILE_BYTES = 16_384 * MIB
MAX_BUNDLE_BYTES = 2048 * MIB
MAX_CODE_OBJECT_BYTES = 512 * MIB
#: All the bundles of a file may unpack to one largest bundle, and this many times the file's size.
MAX_UNPACKED_RATIO = 100
MAX_KERNELS = 1_000_000
#: After this many damaged parts, the rest of a file is not read.
MAX_DAMAGED_PARTS = 20
#: For each side of one comparison.
MAX_DISASSEMBLED_KERNELS, MAX_DISASSEMBLED_BYTES = 1000, 4 * MIB


class DamageError(Exception):
    """A part of a binary is cut short, corrupt or past a limit. The message says how."""


def check_size(what: str, size: int, limit: int) -> None:
    if size > limit:
        raise DamageError(f"{what} {-(-size // MIB):,} MiB, past the limit of {limit // MIB:,} MiB")
