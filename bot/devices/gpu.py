"""A GPU and its card, whoever made them."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from bot.config.runner import VendorName

GIB = 1 << 30
#: An idle card keeps some memory for the driver, and some activity for a display.
IDLE_MEMORY = GIB
IDLE_PERCENT = 10


class Temperature(NamedTuple):
    """In degrees Celsius."""

    now: float
    critical: float


class Clock(NamedTuple):
    """The shader clock, in MHz."""

    now: int
    top: int


class Throttling(NamedTuple):
    """Counters of ticks of about a millisecond: the total, and those throttled by each cause."""

    ticks: int
    power: int
    #: One for each place whose heat is measured.
    heats: tuple[int, ...]


@dataclass(frozen=True)
class Card(ABC):
    """One piece of hardware, whose partitions share its power and sensors.

    A sensor that the driver does not offer reads as None.
    """

    address: str
    #: The folder that is locked to hold it.
    node: Path
    #: The driver's folder in sysfs.
    device: Path

    @abstractmethod
    def memory_used(self) -> int | None: ...

    @abstractmethod
    def busy_percent(self) -> int | None: ...

    @abstractmethod
    def power_cap(self) -> int | None:
        """In watts."""

    @abstractmethod
    def temperature(self) -> Temperature | None:
        """Of the sensor that is nearest to its limit."""

    @abstractmethod
    def clock(self) -> Clock | None: ...

    @abstractmethod
    def throttling(self) -> Throttling | None: ...

    def performance_level(self) -> str | None:
        return None

    def emergency(self) -> str | None:
        """What holds its clock down at this moment, other than its power cap."""
        return None

    def occupation(self) -> str | None:
        """The signs that another program uses the card. Other pods' processes cannot be listed."""
        percent, memory = self.busy_percent() or 0, self.memory_used() or 0
        signs = [f"{percent}% busy"] if percent > IDLE_PERCENT else []
        if memory > IDLE_MEMORY:
            signs.append(f"{memory / GIB:.1f} GiB of memory in use")
        return ", ".join(signs) or None


@dataclass(frozen=True)
class Gpu:
    """What the runtime counts as one GPU: a card, or one partition of a card."""

    vendor: VendorName
    model: str
    arch: str
    #: 0 if that is not known.
    compute_units: int
    #: AMD's compute and memory modes (`CPX/NPS4`), or NVIDIA's slice (`MIG 1g.10gb`).
    partition: str | None
    memory: int | None
    uuid: str | None
    card: Card
    #: Only AMD's GPUs are reached through one.
    render_node: str | None = None

    @property
    def kind(self) -> tuple[int, str, str]:
        """Equal for GPUs that can stand in for one another, and greater for larger ones."""
        size = self.compute_units or round((self.memory or 0) / GIB)
        return size, self.model, self.partition or ""

    @property
    def card_name(self) -> str:
        return f"The {self.model} at {self.card.address}"
