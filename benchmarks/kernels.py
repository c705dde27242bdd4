"""What reading GPU kernels costs, on Debian's librocsparse0 and CuPy's wheel, beside other tools.

Also what their instructions add, and how often a harmless edit gives an event.
"""

import argparse
import compileall
import json
import mmap
import os
import re
import resource
import shutil
import struct
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple
from zipfile import ZipFile

import bot
from benchmarks.cost.processes import BENCHBOT, machine
from bot.demangle import demangle
from bot.kernels.elf import Elf
from bot.kernels.inventory import take_inventory
from tests.support import edits
from tests.support.cuda import as_cuobjdump_tells, cuobjdump, told_by_cuobjdump
from tests.support.hip import TILE, compile_hip

PACKAGE = "librocsparse0"
#: It takes 1.3 GB, so it is fetched on first use and not with the other tools.
UNPACKED = Path(__file__).resolve().parents[1] / ".tools" / PACKAGE
WHEEL = "cupy-cuda12x==14.3.0"
READELF = "llvm-readelf-19"
BUILT_FILES = 10_000
CHANGED = 100
END_OF_PROGRAM = struct.pack("<I", 0xBF810000)


def fetch_library() -> Path:
    if not UNPACKED.exists():
        UNPACKED.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=UNPACKED.parent) as folder:
            subprocess.run(["apt-get", "download", "-qq", PACKAGE], cwd=folder, check=True)
            (package,) = Path(folder).glob("*.deb")
            subprocess.run(["dpkg-deb", "-x", package, "files"], cwd=folder, check=True)
            Path(folder, "files").rename(UNPACKED)
    return next(UNPACKED.rglob("librocsparse.so*")).resolve()


def extract(library: Path, folder: Path) -> dict[Path, int]:
    """Each code object as a file, which llvm-readelf needs, with its number of kernels."""
    folder.mkdir()
    counts = {}
    with library.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
        start = 0
        while (start := data.find(b"\x7fELF\x02\x01\x01\x40", start + 1)) > 0:
            table, sections = struct.unpack_from("<40xQ12xH", data, start)
            content = data[start : start + table + 64 * sections]
            path = folder / f"{len(counts):04}.co"
            path.write_bytes(content)
            counts[path] = content.count(b".vgpr_count")
    return counts


def processor_seconds() -> float:
    """Of the children that have ended, and of theirs."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Cost(NamedTuple):
    wall: float
    processor: float
    #: The peak of RssAnon, which leaves out the pages of a mapped file.
    megabytes: float

    def __str__(self) -> str:
        return f"{self.wall:.2f} s ({self.processor:.2f} s), {self.megabytes:.0f} MB"


def seconds(command: Sequence[str | Path]) -> tuple[float, float]:
    """Wall time and processor time."""
    used, started = processor_seconds(), time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - started, processor_seconds() - used


def private_megabytes(command: Sequence[str | Path]) -> float:
    """From a run that is not timed, since the polling takes processor time from it."""
    peak = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max([peak, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.005)
    return peak * 1024 / 1e6


def in_turns(repeats: int, *commands: Sequence[str | Path]) -> list[Cost]:
    """For each command, the median times and the peak of memory."""
    peaks = [private_megabytes(command) for command in commands]
    rounds = [[seconds(command) for command in commands] for _ in range(repeats)]
    times = (zip(*own, strict=True) for own in zip(*rounds, strict=True))
    pairs = zip(times, peaks, strict=True)
    return [Cost(median(wall), median(used), peak) for (wall, used), peak in pairs]


def a_tenth(counts: dict[Path, int], folder: Path) -> int:
    """Link code objects from all over the library into `folder`, up to a tenth of the kernels."""
    folder.mkdir()
    seen = taken = 0
    for path, count in counts.items():
        seen += count
        if taken + count <= seen / 10:
            (folder / path.name).hardlink_to(path)
            taken += count
    return taken


def large_library(folder: Path, repeats: int) -> None:
    library = fetch_library()
    counts = extract(library, folder / "all")
    total, tenth = sum(counts.values()), a_tenth(counts, folder / "tenth")
    kernels = [*BENCHBOT, "kernels", "--json"]
    ours, peer, few, many, both = in_turns(
        repeats,
        [*kernels, library],
        [READELF, "--notes", *counts],
        [*kernels, folder / "tenth"],
        [*kernels, folder / "all"],
        [*kernels, "--target", "gfx90a", library, library],
    )
    size = f"{library.stat().st_size / 1e9:.1f} GB, {total:,} kernels"
    print(f"| {PACKAGE}: {size} | {ours} | `llvm-readelf --notes` on its code objects: {peer} |")
    print(f"| {tenth:,} of them, as files | {few} | |")
    ratios = f"{many.processor / few.processor:.1f}× and {many.megabytes / few.megabytes:.1f}×"
    print(f"| All {total:,}, as files | {many} ({ratios}) | |")
    print(f"| Two copies compared, for gfx90a | {both} | |")
    change_some(folder / "all", folder / "base", folder / "head")
    instructions(f"{CHANGED} of its kernels changed", folder / "base", folder / "head", repeats)


def fetch_wheel() -> Path:
    """A folder with those of its libraries that hold kernels."""
    unpacked = UNPACKED.with_name(WHEEL.replace("==", "-"))
    if not unpacked.exists():
        unpacked.parent.mkdir(exist_ok=True)
        with TemporaryDirectory(dir=unpacked.parent) as folder:
            pip = sys.executable, "-m", "pip", "download", "--quiet", "--only-binary=:all:"
            subprocess.run([*pip, "--no-deps", WHEEL], cwd=folder, check=True)
            (files := Path(folder, "files")).mkdir()
            with ZipFile(next(Path(folder).glob("*.whl"))) as wheel:
                for name in wheel.namelist():
                    if name.endswith(".so") and b".nv_fatbin" in (content := wheel.read(name)):
                        (files / Path(name).name).write_bytes(content)
            files.rename(unpacked)
    return unpacked


def cupy(_folder: Path, repeats: int) -> None:
    wheel = fetch_wheel()
    command, libraries = [*BENCHBOT, "kernels", "--json", wheel], sorted(wheel.iterdir())
    found = json.loads(subprocess.check_output(command))["kernels"]
    if as_cuobjdump_tells(found) != set().union(*map(told_by_cuobjdump, libraries)):
        raise SystemExit(f"{WHEEL}: benchbot and cuobjdump disagree")
    ours, *peers = in_turns(repeats, command, *map(cuobjdump, libraries))
    wall, used, memory = zip(*peers, strict=True)  # it takes one file at a time
    peer = Cost(sum(wall), sum(used), max(memory))
    title = f"{WHEEL}: {len(found):,} kernels, with the same figures"
    speed = f"{peer.wall / ours.wall:.2f} times as fast"
    print(f"| {title} | {ours}: {speed} | `cuobjdump -res-usage`: {peer} |")


def change_some(every: Path, base: Path, head: Path) -> None:
    """Kernels for gfx90a from all over the library get another operand in `s_endpgm`."""
    found = take_inventory([every], every, lambda _: {}, chip="gfx90a").compiled
    kernels = list({each.kernel.symbol: each.kernel for each in found}.values())
    for folder in base, head:
        folder.mkdir()
    for kernel in kernels[:: len(kernels) // CHANGED][:CHANGED]:
        if not (base / kernel.file).exists():
            for folder in base, head:
                shutil.copy(every / kernel.file, folder)
        data = bytearray((head / kernel.file).read_bytes())
        symbol = next(
            s for s in Elf(memoryview(data)).symbols() if s.name == kernel.symbol.encode()
        )
        data[data.rindex(END_OF_PROGRAM, symbol.offset, symbol.offset + symbol.size)] = 1
        (head / kernel.file).write_bytes(data)


def instructions(title: str, base: Path, head: Path, repeats: int) -> None:
    command = [*BENCHBOT, "kernels", "--json", base, head]
    changes = json.loads(subprocess.check_output(command))["kernels"]
    if sum(each["instructions"] is not None for each in changes) != CHANGED:
        raise SystemExit(f"{title}: not {CHANGED} kernels were disassembled")
    ours, without = in_turns(repeats, command, ["env", "PATH=", "ROCM_PATH=/absent", *command])
    size = sum(each["head"]["code_bytes"] for each in changes) / 1e6
    print(f"| {title} ({size:.1f} MB of code) | {ours} | With no disassembler: {without} |")


def with_line_tables(folder: Path, repeats: int) -> None:
    instances = (f"KERNEL(256) k{n}(float* p) {{ hold<{100 + n}>(p); }}" for n in range(CHANGED))
    source = TILE.partition("template <class")[0] + "\n".join(instances)
    for name, text in ("base", source), ("head", source.replace("a[N - 1 - i]", "a[i] * 0.1")):
        compile_hip(text, folder / name / "k.o", "--offload-arch=gfx942", "-gline-tables-only")
    title = f"{CHANGED} changed kernels with line tables"
    instructions(title, folder / "base", folder / "head", repeats)


def harmless_edits(folder: Path, _repeats: int) -> None:
    """How often an event fires where nothing was made slower."""
    sources = {"hip": edits.HIP, "triton": edits.TRITON}
    bases = {text: edits.build(text, folder / name) for name, text in sources.items()}
    changed, fired = 0, Counter[str]()
    for number, (text, old, new) in enumerate(edits.HARMLESS):
        head = edits.build(text.replace(old, new), folder / str(number))
        command = [*BENCHBOT, "kernels", "--json", bases[text].parent, head.parent]
        changes = json.loads(subprocess.check_output(command))["kernels"]
        changed += bool(changes)
        fired.update({event["kind"] for each in changes for event in each["instructions"]})
    title = f"{len(edits.HARMLESS)} harmless edits, of which {changed} change the code"
    print(f"| {title} | Events: {dict(fired) or 'none'} | |")


def no_gpu_code(folder: Path, repeats: int) -> None:
    """Every file is an object file or a program, which cannot be passed over by its name."""
    source = "#include <map>\nstd::map<int, int> m;\nint main() { return m[1]; }"
    for flags in ["-c", "-o", "unit.o"], ["-o", "program"]:
        command = ["g++", "-g", "-x", "c++", "-", *flags]
        subprocess.run(command, input=source, text=True, cwd=folder, check=True)
    build = folder / "build"
    for number in range(BUILT_FILES):
        name = "unit.o" if number % 10 else "program"
        (build / str(number // 50)).mkdir(parents=True, exist_ok=True)
        shutil.copy(folder / name, build / str(number // 50) / f"{number}-{name}")
    os.sync()  # or the disk would still be writing them, as it is not after a run's rounds
    ours, peers = [], []
    grep = ["grep", "--recursive", "--files-with-matches", "--fixed-strings", ".hip_fatbin", build]
    for _ in range(repeats):
        own, children = time.process_time(), processor_seconds()
        take_inventory([build], build, demangle)
        ours.append(time.process_time() - own)
        subprocess.run(grep)
        peers.append(processor_seconds() - children)
    title = f"What a run pays for {BUILT_FILES:,} built files with no GPU code"
    print(f"| {title} | ({median(ours):.2f} s) | `grep -rl .hip_fatbin`: ({median(peers):.2f} s) |")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks kernels", description=__doc__)
    parser.add_argument("--repeats", type=int, default=3, help="(default: 3)")
    every = large_library, cupy, with_line_tables, no_gpu_code, harmless_edits
    parts = {each.__name__: each for each in every}
    parser.add_argument("--only", choices=parts, action="append", help="(default: all parts)")
    args = parser.parse_args()
    repeats = args.repeats
    if repeats < 1:
        parser.error("--repeats takes a number from 1 up")
    compileall.compile_dir(bot.__path__[0], quiet=1)
    print(f"On {machine()}.")
    print("Medians of wall time, with processor time in brackets; memory is the private peak.\n")
    print("| | benchbot | Peer |\n|---|---|---|")
    for name in args.only or parts:
        with TemporaryDirectory() as folder:
            parts[name](Path(folder), repeats)


if __name__ == "__main__":
    main()
