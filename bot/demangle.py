"""C++ symbols as people write them, from LLVM's demangler in a process of its own.

A symbol comes from a pull request's binary. One that is nested deeply overflows the demangler's
stack, and 350 bytes that refer to themselves expand to gigabytes. Such a symbol stays mangled.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from subprocess import DEVNULL, PIPE, Popen

from bot.kernel_results import MAX_NAME

#: After this many symbols have ended the process, the rest stay mangled too.
_MAX_CRASHES = 3
#: A crash loses the answers in this buffer, so later tries go without it and find the symbol.
_BUFFER_BYTES = 2**16

_PROGRAM = f"""
import resource, sys
sys.path[:] = sys.argv[2:]
from pydemumble import demangle
symbols = sys.stdin.read().split()
seconds = 2 + len(symbols) // 5000
for limit, most in (("AS", 256 << 20), ("CPU", seconds), ("CORE", 0)):
    resource.setrlimit(getattr(resource, "RLIMIT_" + limit), (most, most))
with open(1, "wb", buffering=int(sys.argv[1])) as answers:
    for symbol in symbols:
        name = demangle(symbol)
        answers.write((name if 0 < len(name) <= {MAX_NAME} else symbol).encode() + b"\\n")
"""


def demangle(symbols: Iterable[str], started: Popen[bytes] | None = None) -> dict[str, str]:
    """The name of each symbol that is a mangled one."""
    pending = [each for each in dict.fromkeys(symbols) if _is_mangled(each)]
    names: dict[str, str] = {}
    for buffer in _BUFFER_BYTES, *[0] * _MAX_CRASHES:
        if not pending:
            break
        with started or _start(buffer) as process:
            assert process.stdin
            assert process.stdout
            try:
                # It reads all before it answers. `communicate` would write in small pieces.
                with suppress(BrokenPipeError), process.stdin:
                    process.stdin.write("\n".join(pending).encode())
                output = process.stdout.read()
            finally:
                process.kill()
        answers = output.decode(errors="replace").split("\n")[:-1]
        names.update(zip(pending, answers, strict=False))
        pending, started = pending[len(answers) + (not buffer) :], None
    return names


@contextmanager
def early_demangler() -> Iterator[Callable[[Iterable[str]], dict[str, str]]]:
    """`demangle` for one call, whose process starts up while the caller finds the symbols."""
    with _start(_BUFFER_BYTES) as process:
        yield partial(demangle, started=process)


def _start(buffer: int) -> Popen[bytes]:
    command = [sys.executable, "-I", "-S", "-c", _PROGRAM, str(buffer), *sys.path]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)


def _is_mangled(symbol: str) -> bool:
    return (
        symbol.startswith("_Z") and symbol.isascii() and symbol.isprintable() and " " not in symbol
    )
