"""C++ symbols as people write them, from LLVM's demangler in a process of its own.

A symbol comes from a pull request's binary. One that is nested deeply overflows the demangler's
stack, and 350 bytes that refer to themselves expand to gigabytes. Such a symbol stays mangled.
"""

import subprocess
import sys
from collections.abc import Iterable

from bot.kernel_results import MAX_NAME

#: After this many symbols have ended the process, the rest stay mangled too.
_MAX_CRASHES = 3

_PROGRAM = f"""
import resource, sys
sys.path[:] = sys.argv[1:]
from pydemumble import demangle
symbols = sys.stdin.read().split()
seconds = 2 + len(symbols) // 5000
for limit, most in (("AS", 256 << 20), ("CPU", seconds), ("CORE", 0)):
    resource.setrlimit(getattr(resource, "RLIMIT_" + limit), (most, most))
for symbol in symbols:
    name = demangle(symbol)
    print(name if 0 < len(name) <= {MAX_NAME} else symbol, flush=True)
"""


def demangle(symbols: Iterable[str]) -> dict[str, str]:
    """The name of each symbol that is a mangled one."""
    pending = [each for each in dict.fromkeys(symbols) if _is_mangled(each)]
    names: dict[str, str] = {}
    for _ in range(_MAX_CRASHES):
        if not pending:
            break
        command = [sys.executable, "-I", "-S", "-c", _PROGRAM, *sys.path]
        done = subprocess.run(command, input="\n".join(pending), capture_output=True, text=True)
        answers = done.stdout.split("\n")[:-1]
        names.update(zip(pending, answers, strict=False))
        pending = pending[len(answers) + 1 :]
    return names


def _is_mangled(symbol: str) -> bool:
    return (
        symbol.startswith("_Z") and symbol.isascii() and symbol.isprintable() and " " not in symbol
    )
