"""What each maker of GPUs has to provide."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar, Protocol

from bot.config.runner import VendorName
from bot.devices.gpu import Gpu


class EngineKind(Protocol):
    @property
    def podman(self) -> bool: ...

    @property
    def rootless(self) -> bool: ...


@dataclass(frozen=True)
class Passthrough:
    """How a container reaches GPUs."""

    vendor: VendorName = "amd"
    #: The GPUs in it, each by its `name`, in the order in which its runtime counts them.
    names: list[str] = field(default_factory=list)
    #: For the engine's `run`.
    arguments: list[str] = field(default_factory=list)
    #: The device nodes among those, and the groups that own them, but for root's.
    nodes: list[str] = field(default_factory=list)
    groups: list[int] = field(default_factory=list)
    #: Only the engine's own container has the nodes, so their groups cannot be seen from here.
    in_sidecar: bool = False


class Vendor(ABC):
    """One maker's GPUs on this machine, as this process sees them."""

    name: ClassVar[VendorName]
    #: The variable that chooses among them.
    selector: ClassVar[str]
    #: The command that lists the programs on them.
    process_lister: ClassVar[str]

    @property
    @abstractmethod
    def gpus(self) -> list[Gpu]: ...

    @property
    @abstractmethod
    def has_gpus(self) -> bool:
        """Whether the machine has any, even if this process cannot use or see them."""

    @property
    @abstractmethod
    def numbered(self) -> Sequence[Gpu | None]:
        """Those that a runner's `gpus` counts. None keeps the number of one that cannot be used."""

    @property
    @abstractmethod
    def offered(self) -> list[Gpu]:
        """Those that a job may take."""

    @property
    @abstractmethod
    def driver(self) -> str | None: ...

    @abstractmethod
    def variables(self, gpus: Sequence[Gpu], inside: Passthrough | None) -> dict[str, str]:
        """The variables that limit a command to these GPUs, here or in a container."""

    @abstractmethod
    def choices(self, env: Mapping[str, str]) -> dict[str, str]:
        """Those of `env` that the runtime obeys. Each counts within what the one before leaves."""

    @abstractmethod
    def counted(self, inside: Passthrough | None) -> Sequence[Gpu | None]:
        """The GPUs that the first of those counts, here or in a container."""

    @abstractmethod
    def passthrough(self, gpus: Sequence[Gpu], engine: EngineKind) -> Passthrough: ...

    @abstractmethod
    def problem_inside(self, gpus: Passthrough) -> str | None:
        """Called in a container: why its GPUs do not work there, and the cure."""

    @abstractmethod
    def restriction(self) -> str | None:
        """Why fewer GPUs are offered than the machine has, and the cure."""

    def access_problem(self, gpus: Sequence[Gpu]) -> str | None:
        """Why this user cannot use the GPUs in place, and the cure."""
        return None

    def advice(self, gpus: Sequence[Gpu], *, in_place: bool) -> Iterator[str]:
        """For `doctor`: what would not stop a job, but puts its numbers in doubt."""
        yield from ()

    def engine_problems(self, engine: EngineKind) -> Iterator[tuple[str, bool]]:
        """For `doctor`: each with whether it would stop a job."""
        yield from ()

    def listed(self) -> str:
        return ", ".join(f"{self.numbered.index(gpu)} ({gpu.model})" for gpu in self.offered)


def select(gpus: Sequence[Gpu | None], wanted: str | None) -> list[Gpu]:
    """Apply a list of indices and UUIDs. Like the runtimes, stop at the first that names no GPU."""
    if wanted is None:
        return list(filter(None, gpus))
    chosen: list[Gpu] = []
    for word in wanted.strip("\"'").lower().replace(" ", "").split(","):
        named = [
            gpu for index, gpu in enumerate(gpus) if word == str(index) or _has_uuid(gpu, word)
        ]
        if not named:
            break
        chosen += [gpu for gpu in named if gpu and gpu not in chosen]
    return chosen


def _has_uuid(gpu: Gpu | None, start: str) -> bool:
    uuid = gpu.uuid if gpu else None
    return len(start) > len("gpu-") and (uuid or "").lower().startswith(start)
