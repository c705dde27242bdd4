"""A stand-in for llvm-objdump, for kernels of one instruction."""

from tests.support.code_objects import code_object

_GFX942 = 0x4C


def with_chip(*kernels):
    """A code object whose header names its chip, without which nothing is disassembled."""
    return code_object(*kernels, flags=_GFX942)


def objdump(mnemonic, version=19):
    """The body of a shell script."""
    lines = rf"\t{mnemonic}  // 000000000000: BF810000\n\ts_nop 0  // 000000000004: BF800000\n"
    return f"echo LLVM version {version}.1.0; printf '{lines}'"
