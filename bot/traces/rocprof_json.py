"""What rocprofv3 writes with `--output-format json`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec

from bot.traces.agents import Record, on_gpus
from bot.traces.events import Events, Progress, collect
from bot.traces.json_files import decoded, has_early
from bot.traces.limits import TraceError

_NANOSECOND = 1e-9
_Timestamp = Annotated[int, msgspec.Meta(ge=0, le=(1 << 63) - 1)]


class _Interval(msgspec.Struct, gc=False):
    start_timestamp: _Timestamp
    end_timestamp: _Timestamp

    def start_and_duration(self) -> tuple[int, int]:
        return self.start_timestamp, self.end_timestamp - self.start_timestamp


class _Agent(msgspec.Struct, frozen=True, gc=False):
    handle: int = 0


class _Copy(_Interval):
    dst_agent_id: _Agent = _Agent()
    src_agent_id: _Agent = _Agent()


class _Launched(msgspec.Struct, gc=False):
    kernel_id: int
    agent_id: _Agent = _Agent()


class _Dispatch(_Interval):
    dispatch_info: _Launched


class _Symbol(msgspec.Struct):
    kernel_id: int
    kernel_name: str


class _Records(msgspec.Struct):
    kernel_dispatch: list[_Dispatch] = []
    memory_copy: list[_Copy] = []


class _Process(msgspec.Struct):
    buffer_records: _Records
    kernel_symbols: list[_Symbol] = []


class _Document(msgspec.Struct):
    processes: list[_Process] = msgspec.field(name="rocprofiler-sdk-tool")


def recognises(path: Path) -> bool:
    return has_early(path, rb'"rocprofiler-sdk-tool"\s*:')


def read(path: Path, on_progress: Progress) -> Events:
    processes = decoded(path, _Document, on_progress).processes
    return collect(on_gpus(_records(processes)), _NANOSECOND, on_progress)


def _records(processes: list[_Process]) -> Iterator[Record]:
    for number, process in enumerate(processes):
        names = {each.kernel_id: each.kernel_name for each in process.kernel_symbols}
        for kernel in process.buffer_records.kernel_dispatch:
            if (name := names.get(kernel.dispatch_info.kernel_id)) is None:
                raise TraceError("a dispatch names no kernel")
            gpu = number, kernel.dispatch_info.agent_id.handle
            yield name, gpu, gpu, *kernel.start_and_duration()
        for copy in process.buffer_records.memory_copy:
            agent, source = (number, copy.dst_agent_id.handle), (number, copy.src_agent_id.handle)
            yield None, agent, source, *copy.start_and_duration()
