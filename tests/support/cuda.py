"""NVIDIA's real tools, none of which needs a GPU."""

import re
import shutil
import subprocess
from importlib.metadata import files
from pathlib import Path

from tests.support.project import ROOT

NVCC = shutil.which("nvcc") or str(ROOT / ".tools/nvcc/bin/nvcc")
_PTXAS = {
    "registers": r"Used (\d+) registers",
    "barriers": r"used (\d+) barriers",
    "spilled_bytes": r"(\d+) bytes spill stores",
    "frame": r"(\d+) bytes stack frame",
    "stack": r"(\d+) bytes cumulative stack",
    "shared": r"(\d+) bytes smem",
}


def from_wheel(package, name):
    return next(Path(each.locate()) for each in files(package) if each.name == name)


def nvcc(*arguments, cwd):
    done = subprocess.run([NVCC, *arguments], cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stderr


def told_by_ptxas(output):
    """By symbol and target."""
    told = {}
    for part in output.split("Compiling entry function ")[1:]:
        symbol, target = re.match(r"'(\S+)' for '(\w+)'", part).groups()
        found = {name: re.search(pattern, part) for name, pattern in _PTXAS.items()}
        told[symbol, target] = {name: int(each[1]) if each else 0 for name, each in found.items()}
    return told


def cuobjdump(path):
    return [from_wheel("nvidia-cuda-cuobjdump", "cuobjdump"), "-res-usage", path]


def told_by_cuobjdump(path):
    """The symbol, target, registers, stack and shared memory of each kernel."""
    output = subprocess.check_output(cuobjdump(path), text=True)
    told = set()
    for part in output.split("\narch = ")[1:]:
        target = part.split()[0]
        pattern = r"Function (\S+):\s+REG:(\d+) STACK:(\d+) SHARED:(\d+) .*CONSTANT\[0\]"
        # From sm_90 on, it counts what the driver reserves, and ptxas does not.
        reserved = 1024 if int(target[3:].rstrip("af")) >= 90 else 0
        for symbol, registers, stack, shared in re.findall(pattern, part):
            told.add((symbol, target, int(registers), int(stack), max(int(shared) - reserved, 0)))
    return told


def as_cuobjdump_tells(kernels):
    return {(k["symbol"], k["target"], k["registers"], k["scratch"], k["lds"]) for k in kernels}
