"""Linux's sampler, for native code. It sees a thread only while that runs in user space."""

import os
import re
import shlex
import shutil
import subprocess
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from bot.demangle import demangle
from bot.measure.explain.tools import Clock, Site, damage_as_os_error
from bot.measure.explain.tools.addresses import SourceLine, look_up
from bot.measure.explain.tools.sources import Sources
from bot.measure.places.wrapper import Wrapper
from bot.text import one_line
from bot.traces import perf_data, perf_script
from bot.traces.limits import MAX_SAMPLE_BYTES
from bot.traces.perf_script import Address
from bot.traces.stacks import Frame, Samples, is_timing_loop

NAME = "perf"
_MOST_RATE = 2000
_OPTIONS = (
    # A timer works in a virtual machine too. Whatever looks into the kernel needs a privilege.
    *("-e", "cpu-clock:u", "--user-callchains"),
    # Release builds keep no frame pointers, so each sample copies the top of the stack.
    *("--call-graph", "dwarf,8192"),
    # These tell a thread that sleeps from one that a busy machine keeps from running.
    "--switch-events",
    *("--quiet", "--no-buildid", "--no-buildid-cache", "--no-bpf-event"),
)
#: The parts and copies that a compiler makes of a function.
_CLONE = re.compile(r"(\.(isra|constprop|part|cold|llvm|lto_priv|__uniq)(\.\d+)?)+$|@.*")
_LAMBDA = re.compile(r"::(?:'lambda|\$_\d)")
_ABI_TAG = re.compile(r"\[abi:\w+\]")
#: Code that a binary of the project holds, and that is not the project's.
_LIBRARY = re.compile(r"(?:[^(<]* )?(std|__gnu_cxx|benchmark|Catch|pybind11|nanobind)::|_start$|\[")
#: perf changes these two variables for the command.
_AS_IT_WAS = 'env -u PREFIX ${PREFIX+"PREFIX=$PREFIX"} PATH="$PATH" "$@"'
_REFUSED = (
    "it is not allowed here; set kernel.perf_event_paranoid to 2 or less, and for a container"
    " add `--cap-add PERFMON` to the runner's `options`"
)


def wrap(site: Site) -> Wrapper | None:
    program = _program(site)
    options = [*_OPTIONS, "-F", str(site.rate(_MOST_RATE))]
    # Try it first: a perf that fails would fail the launch, and lose py-spy's samples too.
    tried = _run([program, "record", *options, "-o", os.devnull, "true"], site, 20)
    if tried.returncode:
        refused = re.search("paranoid|o permission|ermission denied|not permitted", tried.stderr)
        raise OSError(_REFUSED if refused else one_line(tried.stderr, 200))
    options += "--max-size", f"{2 * MAX_SAMPLE_BYTES >> 20}M", "-o", str(site.folder / "data")
    if site.serves:
        os.mkfifo(site.folder / "control")
        options += "--delay=-1", f"--control=fifo:{site.folder / 'control'}"
    script = f"exec {shlex.join([program, 'record', *options])} -- {_AS_IT_WAS}"
    return Wrapper(["bash", "-c", script, NAME])


def begin(site: Site) -> None:
    control = os.open(site.folder / "control", os.O_WRONLY | os.O_NONBLOCK)
    os.write(control, b"enable\n")
    os.close(control)


def read(site: Site, seconds: float) -> Samples | None:
    """Its data has copies of the stack's memory, and is never kept."""
    clock, text = Clock(seconds), site.folder / "text"
    perf_data.separate_programs(site.folder / "data")
    argv = [_program(site), "script", "-i", str(site.folder / "data"), *perf_script.OPTIONS]
    if (done := _run(argv, site, clock.left(), text)).returncode:
        raise OSError(one_line(done.stderr, 200))
    with damage_as_os_error(), text.open(errors="replace") as lines:
        threads = perf_script.read(lines, clock.check)
        frames = _frames({a for stack in threads for a in stack}, Sources(site.checkouts), clock)
        stacks = (([f for a in stack for f in frames[a]], len(at)) for stack, at in threads.items())
        samples = Samples.of(stacks, 1 / site.rate(_MOST_RATE)).with_text(site.mask)
    if not samples.stacks:
        return None
    site.keep("stacks.folded", samples.folded())
    loops = {address for address, each in frames.items() if any(map(is_timing_loop, each))}
    timed = [moment for stack, at in threads.items() if loops.intersection(stack) for moment in at]
    return replace(samples, seen=perf_script.share_seen(timed, samples.period))


def _frames(addresses: set[Address], sources: Sources, clock: Clock) -> dict[Address, list[Frame]]:
    """With the functions that were inlined there, where the binary has line tables."""
    offsets = defaultdict(list)
    for each in addresses:
        if sources.is_built_here(each.binary):
            offsets[each.binary].append(each.offset)
    found = {name: look_up(Path(name), each, clock.left() / 2) for name, each in offsets.items()}
    symbols = {each.symbol for each in addresses}
    symbols |= {s.symbol for lines in found.values() for chain in lines.values() for s in chain}
    names = demangle(_CLONE.sub("", each) for each in symbols)

    def frame(address: Address, at: SourceLine) -> Frame:
        name = _plain(names.get(symbol := _CLONE.sub("", at.symbol), symbol))
        if at.file:
            return sources.frame(name, at.file, at.line)
        own = sources.frame("", address.binary, 0).own and not _LIBRARY.match(name)
        return Frame(name, Path(address.binary).name, 0, own)

    frames = {}
    for each in addresses:
        chain = found.get(each.binary, {}).get(each.offset) or [SourceLine(each.symbol)]
        # An inlined lambda is named only `operator()`. It counts as the enclosing function.
        frames[each] = [frame(each, at) for at in chain if at.symbol != "operator()"]
    return frames


def _plain(name: str) -> str:
    """A lambda counts as the function that it is written in."""
    outer = _LAMBDA.split(name, maxsplit=1)[0]
    is_lambda = all(outer.count(opens) == outer.count(closes) for opens, closes in ("<>", "()"))
    return _ABI_TAG.sub("", outer if is_lambda else name)


def _program(site: Site) -> str:
    if not (program := shutil.which(NAME, path=site.env.get("PATH", ""))):
        raise OSError("it is not installed, so native code cannot be profiled")
    return program


def _run(
    argv: list[str], site: Site, seconds: float, output: Path = Path(os.devnull)
) -> subprocess.CompletedProcess[str]:
    # With no variables it fetches no debug files, and reads no settings of the project's.
    env = {"PATH": site.env.get("PATH", ""), "PERF_CONFIG": os.devnull}
    try:
        with output.open("wb") as file:
            return subprocess.run(
                argv,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.PIPE,
                cwd=site.folder,
                env=env,
                errors="replace",
                timeout=seconds,
            )
    except subprocess.TimeoutExpired:
        raise OSError("there was no time to read it") from None
