"""What both of Catch2's reporters say of a benchmark."""

from dataclasses import dataclass

from bot.formats.reading import Unreadable

FAILED_CHECK = "a check in its test case failed"


@dataclass
class CatchTiming:
    #: The test case and its sections.
    title: str
    name: str
    mean: str = ""
    unit: str = "ns"
    error: str | Unreadable | None = None


def fail_all(timings: list[CatchTiming], reason: str | Unreadable) -> None:
    for timing in timings:
        if timing.error is None:
            timing.error = reason
