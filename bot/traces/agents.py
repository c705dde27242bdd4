"""Which GPU an event of rocprofv3 belongs to. It calls GPUs and CPUs alike agents."""

from collections.abc import Hashable, Iterable, Iterator

from bot.traces.events import Event

#: As an `Event`, but with two agents: a copy's destination and source, or a kernel's GPU twice.
Record = tuple[str | None, Hashable, Hashable, int, int]


def on_gpus(records: Iterable[Record]) -> Iterator[Event]:
    """The kernels come first. A copy goes to a GPU that runs some, its destination if possible."""
    gpus: dict[Hashable, None] = {}
    for name, agent, source, start, duration in records:
        if name is not None:
            gpus[agent] = None
        elif agent not in gpus:
            agent = source if source in gpus else next(iter(gpus), None)
        yield name, agent, start, duration
