"""What the rounds need of the hardware that they run on."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from bot.results import Machine


class Device(Protocol):
    @property
    def machine(self) -> Machine: ...

    @property
    def env(self) -> Mapping[str, str]:
        """Variables that put a command on the allotted GPUs."""

    @property
    def cpus(self) -> frozenset[int] | None:
        """The CPUs to pin launches to, if any."""

    @property
    def warnings(self) -> Sequence[str]:
        """What was seen so far that casts doubt on the samples."""

    def before_launch(self) -> None:
        """Wait, for a bounded time, until the last launch's GPU memory is released."""

    def after_round(self) -> None:
        """Note clocks, temperature and throttling."""
