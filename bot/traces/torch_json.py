"""torch.profiler's JSON, plain or gzipped. It is Chrome's trace format, which Perfetto opens."""

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec

from bot.traces.events import Event, Events, Progress, collect
from bot.traces.json_files import decoded, has_early
from bot.traces.limits import TraceError

_MICROSECOND = 1e-6
#: Whether each category of the GPU's events is a kernel. PyTorch 1 used capitals.
_IS_KERNEL = {
    **dict.fromkeys(("kernel", "Kernel"), True),
    **dict.fromkeys(("gpu_memcpy", "gpu_memset", "Memcpy", "Memset"), False),
}


class _Event(msgspec.Struct, gc=False):
    """Most events are the host's, so a name is decoded only where it is needed."""

    cat: str | None = None
    name: msgspec.Raw = msgspec.Raw(b'""')
    pid: int | str | None = None
    ts: float | None = None
    dur: float | None = None


class _Process(msgspec.Struct):
    rank: int | None = None


class _Document(msgspec.Struct):
    events: list[_Event] = msgspec.field(name="traceEvents")
    process: _Process | None = msgspec.field(name="distributedInfo", default=None)


def recognises(path: Path) -> bool:
    """Only a few properties come before the events."""
    return has_early(path, rb'"traceEvents"\s*:')


def read(path: Path, on_progress: Progress) -> Events:
    document = decoded(path, _Document, on_progress)
    events = collect(_on_gpu(document.events), _MICROSECOND, on_progress)
    return events._replace(rank=document.process.rank if document.process else None)


def _on_gpu(events: list[_Event]) -> Iterator[Event]:
    names: dict[bytes, str] = {}
    for event in events:
        # ROCm gives a time of 0 to a dispatch whose record it has lost.
        if event.cat not in _IS_KERNEL or event.dur is None or not (event.ts or event.dur):
            continue
        if event.ts is None:
            raise TraceError("an event has no start")
        name = None
        if _IS_KERNEL[event.cat] and (name := names.get(raw := bytes(event.name))) is None:
            text = str(json.loads(raw.decode(errors="replace"), strict=False))
            name = names[raw] = text.encode(errors="replace").decode()
        yield name, event.pid, event.ts, event.dur


def lines_of(events: Events) -> Iterator[str]:
    """Any tracer's events as such a trace."""
    kinds = [f'"cat":"kernel","name":{json.dumps(name)}' for name in events.names]
    kinds.append('"cat":"gpu_memcpy","name":"copy"')  # the last, where COPY points
    # A start of 0 would read as a lost record.
    starts = (events.start - events.start.min(initial=0)) / _MICROSECOND + 1
    columns = events.kernel, events.gpu, starts, events.duration / _MICROSECOND
    yield '{"traceEvents":[\n'
    for number, (kernel, gpu, start, duration) in enumerate(zip(*columns, strict=True)):
        times = f'"ts":{start:.3f},"dur":{duration:.3f}'
        yield f'{"," if number else ""}{{"ph":"X",{kinds[kernel]},"pid":{gpu},"tid":0,{times}}}\n'
    yield "]}\n"
