"""Composable Kernel's ckProfiler: the best instance for each problem."""

import re
from collections import defaultdict

from bot.formats.reading import NUMBER, Results, Source
from bot.units import parse_unit

_BEST = re.compile(r"[Bb]est [Pp]erf(?= for |\s*[:=])(?: for )?(.*)")
_IS_RESULT = re.compile(r"GB/s| ms|Best Perf(?: for |: *(?:\d|$)|:\S)")
_RESULT = re.compile(
    rf"(?:^|(?<=[\s:=,]))(?P<time>{NUMBER}) ms, (?:(?P<flops>{NUMBER}) TFlops, )?"
    rf"(?P<bandwidth>{NUMBER}) GB/s(?:,(?P<instance>.*))?$"
)
#: A convolution's result is a block of `key: value` lines.
_BLOCK = "Best configuration parameters:"
_BLOCK_KEYS = {"name": "instance", "avg_time": "time", "tflops": "flops", "GB/s": "bandwidth"}
_TENSOR = re.compile(r"\s*(\w[^:]{0,40}?)(\[\d+\])? ?: ?dim[\d ]*, lengths \{([\d, ]+)\}")
#: A grouped GEMM has a line for each group, with all of its tensors.
_BEFORE_TENSOR = re.compile(r"^\s*group: \d+ |(?<=\}), (?=\w+\[\d+\]:)")
#: Normalization, pooling and softmax state their problem above the result, or before it.
_LENGTHS = re.compile(r"\s*lengths? = \d")
#: What the profiler chose, though it is printed among the problem's parameters.
_CHOSEN = re.compile(
    r" ?\b(?:KBatch|Stream-K selection strategy|Grid size|num_kernel)\s*=\s*\S+", re.IGNORECASE
)
_RATES = {"flops": parse_unit("TFLOP/s"), "bandwidth": parse_unit("GB/s")}
_CURE = "did an instance support the problem, and was the kernel timed?"


def read(source: Source, results: Results) -> None:
    if not source.mentions("Best Perf") and not source.mentions(_BLOCK):
        return
    start = 0
    for index, line in enumerate(source.lines):
        best = _BEST.search(line)
        if best and _IS_RESULT.search(line):
            result = _RESULT.search(best[1])
            problem = _problem(best[1][: result.start()] if result else best[1].partition(" : ")[0])
            values = result.groupdict() if result else None
        elif _BLOCK in line and (values := _block(source.lines[index + 1 : index + 10])):
            problem = ""
        else:
            continue
        results.begin(start + 1)
        tensors = [] if problem else _tensors(source.lines[start:index])
        before = [*source.lines[start:index][-3:], line[: best.start()] if best else ""]
        lengths = [x for x in before if _LENGTHS.match(x)]
        name = (
            problem or _shapes(tensors) or _problem(" ".join(lengths).replace(", ", " ")) or "best"
        )
        if broken := [each for each in tensors if not _TENSOR.match(each)]:
            results.unreadable(broken[0])
        elif values:
            _add(name, values, results)
        else:
            results.unreadable(line)
        start = index + 1


def _add(name: str, values: dict[str, str], results: Results) -> None:
    instance = (values.get("instance") or "").strip()
    labels = {"instance": instance} if instance else None
    time = values.get("time") or ""
    if re.fullmatch(r"0|3\.40282e\+38", time):
        results.fail(name, f"no instance was timed; {_CURE}")
        return
    results.add_time(name, time, parse_unit("ms"), cure=_CURE, labels=labels)
    for metric, unit in _RATES.items():
        if values.get(metric) is not None:
            results.add(name, metric, values[metric].partition(",")[0], unit, labels=labels)


def _problem(text: str) -> str:
    """`M = 768 N = 768 :` as `M=768 N=768`."""
    return " ".join(
        _CHOSEN.sub("", " ".join(text.split())).replace(" = ", "=").strip(" :=,").split()
    )


def _block(lines: list[str]) -> dict[str, str] | None:
    values: dict[str, str] = {}
    for key, _, text in (line.strip().partition(":") for line in lines):
        if key in _BLOCK_KEYS:
            values.setdefault(_BLOCK_KEYS[key], text.strip())
        if key == "GB/s":
            break
    return {"bandwidth": ""} | values if len(values) > 1 else None


def _tensors(lines: list[str]) -> list[str]:
    parts = (_BEFORE_TENSOR.split(line) for line in lines if "lengths {" in line)
    return [tensor for each in parts for tensor in each if tensor]


def _shapes(tensors: list[str]) -> str:
    """Where the result does not state its problem, the tensors above it do: `a_m_k=768x768`."""
    shapes: dict[str, dict[str, str]] = defaultdict(dict)
    for name, group, lengths in (each.groups("") for each in map(_TENSOR.match, tensors) if each):
        shapes[name][group] = "x".join(re.findall("[0-9]+", lengths))
    return " ".join(f"{name}={','.join(groups.values())}" for name, groups in shapes.items())
