"""The sampler for Python, which is installed with benchbot. It samples by the wall clock."""

import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from importlib import metadata
from itertools import chain, dropwhile
from pathlib import Path

import msgspec

from bot.measure.explain.tools import Site, damage_as_os_error, under_py_spy
from bot.measure.explain.tools.sources import Sources
from bot.measure.places.wrapper import Wrapper
from bot.text import one_line
from bot.traces.bursts import without_bursts
from bot.traces.call_graph import CallGraph, Function
from bot.traces.host_loss import LEAST_SAMPLES
from bot.traces.idle_threads import idle_stacks
from bot.traces.limits import MAX_SAMPLE_BYTES, TraceError
from bot.traces.stacks import WAITING, Frame, Gil, Samples, is_timing_loop, waits_for_others

NAME = "py-spy"
_MOST_RATE = 1000
#: Comprehensions count as the function that contains them.
_NAMELESS = re.compile(r"<(listcomp|dictcomp|setcomp|genexpr)>$")
#: Calls into native code, which py-spy does not see, that return when the GPU is done.
_WAITS = re.compile(r"[sS]ynchronize\w*\(|block_until_ready\(")
#: A loop that spins until then. What it calls may be Python, as torch's `Event.query` is.
_POLLS = re.compile(r"while not .*\.query\(\)")
#: These wait only for a tensor that is on a GPU. NumPy's arrays have the last two as well.
_TO_CPU, _TO_PYTHON = re.compile(r"\.cpu\(\)"), re.compile(r"\.(item|tolist)\(\)")
#: Calls into native code that wait for a time, or for input.
_BLOCKS = re.compile(
    r"\b_?(sleep|read\w*|recv\w*|accept|select|poll|wait\w*|acquire)\(|\.get\((block|timeout|\))"
    r"|for \w+ in \S*(std(in|out|err)|pipe)\b"
)
#: Without one of these, no process here can use a GPU.
_GPU_DEVICES = "/dev/kfd", "/dev/nvidiactl", "/dev/dxg", "/dev/dri"
_REFUSED = (
    "it may not read its own child's memory; add `--cap-add SYS_PTRACE` to the runner's `options`,"
    " or set kernel.yama.ptrace_scope to 1"
)


class _Frame(msgspec.Struct):
    name: str
    file: str | None = None
    line: int | None = None


class _Shared(msgspec.Struct):
    frames: list[_Frame]


class _Thread(msgspec.Struct):
    #: Places in `frames`, the outermost first.
    samples: list[tuple[int, ...]]


class _Speedscope(msgspec.Struct):
    shared: _Shared
    profiles: list[_Thread]


def wrap(site: Site) -> Wrapper | None:
    try:
        program = next(each for each in metadata.files(NAME) or () if each.name == NAME).locate()
    except (metadata.PackageNotFoundError, StopIteration):
        raise OSError("it is not installed beside benchbot") from None
    if not site.serves:
        begin(site)
    script = sys.executable, "-I", "-S", under_py_spy.__file__
    argv = [*script, str(site.folder), str(site.rate(_MOST_RATE)), str(program)]
    return Wrapper(argv, {"BENCHBOT_SAMPLED": "1"})  # for benchbot's pytest plugin


def begin(site: Site) -> None:
    (site.folder / "begin").touch()


def read(site: Site, seconds: float) -> Samples | None:
    if not (path := site.folder / "samples.json").is_file():
        log = site.folder / "samples.log"
        said = log.read_text(errors="replace").partition("Stack backtrace") if log.is_file() else ""
        if said and re.search("Error|Permission", said[0]):
            refused = re.search("ermission|not permitted", said[0])
            raise OSError(_REFUSED if refused else one_line(said[0], 200))
        return None  # the command ran no Python, or ended before py-spy had started
    sources, period = Sources(site.checkouts), 1 / site.rate(_MOST_RATE)
    with damage_as_os_error():
        samples, ticks = _parse(path, sources, period)
    if not samples.stacks:
        return None
    samples = samples.with_text(site.mask)
    site.keep("stacks.folded", samples.folded())
    with suppress(OSError), damage_as_os_error():  # without threads there is no such file
        holders = _parse(site.folder / "gil.json", sources, period)[0].with_text(site.mask)
        site.keep("gil.folded", holders.folded())
        working = CallGraph(samples.without_own_lines(samples.idle), "started").total
        # By its own clock, since the main py-spy falls behind when it has many threads to pause.
        began, ended = ((site.folder / f"gil.{each}").stat().st_mtime for each in ("began", "json"))
        held = sum(count for _, count in holders.stacks) * period / max(ended - began, period)
        samples = replace(samples, gil=Gil(holders, held, working / ticks))
    return samples


def _parse(path: Path, sources: Sources, period: float) -> tuple[Samples, int]:
    """Also how many samples the longest thread has."""
    if path.stat().st_size > MAX_SAMPLE_BYTES:
        raise TraceError(f"it is past the limit of {MAX_SAMPLE_BYTES >> 30} GiB")
    try:
        document = msgspec.json.decode(path.read_bytes(), type=_Speedscope)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise TraceError(str(error)) from None
    raw = document.shared.frames
    taken = [thread.samples for thread in document.profiles]
    # Where py-spy is known to have kept up, a long run of one stack is the program's own.
    is_steady = path.with_suffix(".steady").exists()
    counts, burst = (Counter(chain(*taken)), 1.0) if is_steady else without_bursts(taken)
    if not all(0 <= place < len(raw) for stack in counts for place in stack):
        raise TraceError("a sample names no frame")
    # A frame with no file is a process, with its command line.
    located = {
        place: sources.frame(each.name, each.file, each.line or 0)
        for place, each in enumerate(raw)
        if each.file
    }
    frames = {place: each for place, each in located.items() if not _NAMELESS.search(each.name)}
    generators = {place for place in frames if _NAMELESS.search(raw[place].name)}
    ours = {place for place, each in enumerate(raw) if each.file == under_py_spy.__file__}
    polls = {place for place in frames if _POLLS.search(_code(raw[place], sources))}

    def stack_of(places: tuple[int, ...]) -> list[Frame]:
        stack: list[Frame] = []
        for place in filter(frames.__contains__, places):
            # A generator expression runs under whichever function consumes it, often its own.
            if place not in generators or stack[-1:] != [frames[place]]:
                stack.append(frames[place])
        waits = stack and (not polls.isdisjoint(places) or _waits(raw[places[-1]], sources))
        return [*stack, WAITING] if waits else stack

    stacks = ((stack_of(places), n) for places, n in counts.items() if ours.isdisjoint(places))
    own = {place: frame.function for place, frame in frames.items() if frame.own}
    cut_short = frozenset(f for each in document.profiles for f in _cut_short(each.samples, own))
    samples = Samples.of(stacks, period)

    @cache
    def blocks(places: tuple[int, ...]) -> bool:
        stack = stack_of(places)
        if not stack or stack[-1] == WAITING or any(map(is_timing_loop, stack)):
            return False
        return waits_for_others(stack[-1]) or bool(_BLOCKS.search(_code(raw[places[-1]], sources)))

    threads = [list(filter(ours.isdisjoint, each.samples)) for each in document.profiles]
    waiting = (stack_of(each)[-1] for each in idle_stacks(threads, blocks))
    # The known waits are left out already, except within a timing loop, where they count.
    idle = frozenset(each.function for each in waiting if not waits_for_others(each))
    ticks = max((len(each.samples) for each in document.profiles), default=0)
    return replace(samples, burst=burst, cut_short=cut_short, idle=idle), ticks


def _cut_short(thread: list[tuple[int, ...]], own: Mapping[int, Function]) -> Iterator[Function]:
    """py-spy needs a moment to find a process, and so sees only the end of its first call."""
    for function in (own[place] for stack in thread[:1] for place in stack if place in own):
        places = {place for place, each in own.items() if each == function}
        # Python's own exit can take long, and does not make the whole script a first call.
        after = [s for s in dropwhile(places.intersection, thread) if not own.keys().isdisjoint(s)]
        if len(after) >= LEAST_SAMPLES and all(map(places.isdisjoint, after)):
            yield function
            return


def _code(frame: _Frame, sources: Sources) -> str:
    lines = sources.lines(frame.file or "")
    return "".join(lines[(frame.line or 0) - 1 : frame.line]).partition("#")[0]


def _waits(frame: _Frame, sources: Sources) -> bool:
    lines, text = sources.lines(frame.file or ""), _code(frame, sources)
    fetches = _TO_CPU.search(text) or (_TO_PYTHON.search(text) and "cuda" in "".join(lines))
    return bool(_WAITS.search(text) or (fetches and any(Path(d).exists() for d in _GPU_DEVICES)))
