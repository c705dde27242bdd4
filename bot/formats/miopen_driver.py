"""MIOpenDriver with `-t 1`: a kernel time for each direction, and for a convolution its work."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from bot.formats.reading import Results, Source, Unreadable, as_number, labelled
from bot.units import parse_unit

_COMMAND = re.compile(r"MIOpenDriver (\w+)((?: +-\S+ +\S+)*)\s*$")
_SOLUTION = re.compile(r"MIOpen .{1,40} Algorithm: -?\d+, Solution: (?:\d+/)?(.+)")
_TIME_START = re.compile(r"GPU (?:(?P<kind>\w{1,20}) )?Kernel (?:Avg |Min )?Time ")
_TIME = re.compile(_TIME_START.pattern + r"(?:(?P<title>.{1,60}?)\.? )?Elapsed:(?P<rest>.*)")
_WALL = re.compile(r"Wall-clock Time (?:.{1,60}? )?Elapsed: *(\S+)")
#: A recurrent network names its direction on a line above the time.
_HEADING = re.compile(r"\s*(\w[\w ]{0,60}) time results:")
_STATS_HEADER = re.compile(r"\s*stats: name *,")
_ELAPSED = re.compile(r"\s*(\S+) ms,?(?!\S)")
_FAILED = re.compile(r"(Forward|Backward) Convolution (Data |Weights |Bias )?(?:FAILED|Failed)")
#: Options that say how to measure or what to print, and not what.
_HOW = {
    "-i",
    "--iter",
    "-t",
    "--time",
    "-V",
    "--verify",
    "-w",
    "--wall",
    "-F",
    "--forw",
    "-s",
    "--search",
    "-C",
    "--verification_cache",
}
_WORK = {"flopCnt", "bytesRead", "bytesWritten", "GFLOPs", "GB/s", "timeMs"}


@dataclass
class _Direction:
    """Such as `Forward Conv`."""

    title: str
    milliseconds: str
    solution: str
    stats: dict[str, str] = field(default_factory=dict)
    failure: str | Unreadable = ""
    is_least: bool = False
    wall_milliseconds: str = ""


def read(source: Source, results: Results) -> None:
    if not any(map(source.mentions, ("GPU Kernel", "GPU Fused Kernel", "flopCnt"))):
        return
    command, start = "", 0
    for number, line in enumerate(source.lines):
        if "MIOpenDriver " in line and (echoed := _COMMAND.search(line[:2000])):
            _add_run(command, source.lines[start:number], start, results)
            options = re.findall(r"(-\S+) +(\S+)", echoed[2])
            kept = (
                f"{key} {value}" for key, value in options if _is_problem(echoed[1], key, value)
            )
            command, start = " ".join([echoed[1], *kept]), number
    _add_run(command, source.lines[start:], start, results)


def _is_problem(command: str, option: str, value: str) -> bool:
    """Batch norm prints one title for training and for inference, which is `--forw 2`.

    To `CBAInfer`, `-F` says which operations to fuse.
    """
    is_inference = command.startswith("bnorm") and option in ("-F", "--forw") and value == "2"
    is_fusion = command.startswith("CBAInfer") and option == "-F"
    return is_inference or is_fusion or option not in _HOW


def _add_run(command: str, lines: list[str], start: int, results: Results) -> None:
    results.begin(start + 1)
    for each in _directions(lines):
        # Versions differ in the order of x and y.
        shape = {key: each.stats[key] for key in sorted(each.stats.keys() - _WORK - {"name"})}
        name = (
            f"{each.title} {command}"
            if command
            else labelled(each.stats.get("name") or each.title, shape)
        )
        results.separate()
        if each.failure:
            results.fail(name, each.failure)
            continue
        labels = {"solution": each.solution} if each.solution else None
        results.add_time(name, each.milliseconds, parse_unit("ms"), labels=labels)
        if each.wall_milliseconds:
            results.add(name, "wall time", each.wall_milliseconds, parse_unit("ms"), labels=labels)
        for metric, rate, unit in _rates(each):
            results.add(name, metric, rate, parse_unit(unit), labels=labels)


def _rates(direction: _Direction) -> Iterator[tuple[str, float, str]]:
    """Compute the rates, since the driver rounds its own to integers. Its byte counts may be 0."""
    flop, read, written = (
        as_number(direction.stats.get(key)) or 0 for key in ("flopCnt", "bytesRead", "bytesWritten")
    )
    if milliseconds := as_number(direction.milliseconds):
        if flop:
            yield "flops", flop / milliseconds, "FLOP/ms"
        if read + written:
            yield "bandwidth", (read + written) / milliseconds, "B/ms"


def _directions(lines: list[str]) -> list[_Direction]:
    found: list[_Direction] = []
    solution, heading, columns = "", "kernel", list[str]()
    wall = ""
    for line in lines:
        heading = above[1] if (above := _HEADING.match(line)) else heading
        if chosen := _SOLUTION.search(line):
            solution = chosen[1].strip()
        elif time := _TIME.search(line):
            _note_time(found, time, time["title"] or time["kind"] or heading, solution)
            found[-1].wall_milliseconds, wall = wall or found[-1].wall_milliseconds, ""
        elif clock := _WALL.search(line):
            # `-w 1` prints it above the kernel's time, but below it for a recurrent network.
            if found and found[-1].title == heading:
                found[-1].wall_milliseconds = clock[1]
            else:
                wall = clock[1]
        elif _TIME_START.search(line):
            found.append(_Direction("a direction", "", "", failure=Unreadable.line(line)))
        elif _STATS_HEADER.match(line):
            columns = _cells(line)
        elif columns and line.lstrip().startswith("stats:"):
            _note_stats(found, columns, line, solution)
        elif failed := _FAILED.search(line):
            _note_failure(found, f"{failed[1]} {failed[2] or ''}", line)
    return found


def _note_failure(found: list[_Direction], title: str, line: str) -> None:
    for each in [each for each in found if each.title.startswith(title)][-1:]:
        each.failure = " ".join(line.split())


def _note_time(found: list[_Direction], time: re.Match[str], title: str, solution: str) -> None:
    """After one iteration there is only the least time. After more, their mean follows it."""
    title = title.replace("Backwards Batch", "Backward Batch")  # the two lines spell it differently
    if not ("Avg Time" in time[0] and found and found[-1].title == title and found[-1].is_least):
        found.append(_Direction(title, "", solution))
    elapsed = _ELAPSED.match(time["rest"])
    found[-1].milliseconds = elapsed[1] if elapsed else ""
    found[-1].failure = "" if elapsed else Unreadable.line(time.string)
    found[-1].is_least = "Min Time" in time[0]


def _note_stats(found: list[_Direction], columns: list[str], line: str, solution: str) -> None:
    if not found or found[-1].stats:
        found.append(_Direction("Conv", "", solution))
    direction, cells = found[-1], _cells(line)
    if len(cells) == len(columns) and cells[0] and None not in map(as_number, cells[1:]):
        direction.stats = dict(zip(columns, cells, strict=True))
        # After one iteration, some commands divide by zero for `timeMs`.
        direction.milliseconds = direction.milliseconds or direction.stats.get("timeMs", "")
    else:
        direction.failure = Unreadable.line(line)


def _cells(line: str) -> list[str]:
    """The line of a backward convolution in three dimensions lacks one of its commas."""
    return re.split(r"\s*,\s*|(?<=\d)  (?=\d)", line.partition(":")[2].strip())
