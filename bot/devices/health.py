"""Watching one card during the launches. What is seen becomes a warning, and never a failure."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from bot.devices.gpu import GIB, Card

POLL_SECONDS = 0.05
#: Memory that the driver may keep after a process has ended.
MEMORY_SLACK = 256 << 20
#: Degrees below the critical temperature from which a card counts as hot.
HEAT_MARGIN = 5
#: A heavy load is at the power cap most of the time, so only a gap between the sides' shares of
#: throttled time is worth a warning.
THROTTLED_GAP = 0.15
#: A tick is about a millisecond. With fewer on a side, its share is too noisy.
FEWEST_TICKS = 200
#: An idle card lowers its clock, so only readings from this load on count.
LOADED_PERCENT = 90
#: The share of the top clock below which a loaded card counts as slow. At its power cap, a
#: healthy MI300X runs at about 60%.
SLOW_CLOCK = 0.5


class Subject(NamedTuple):
    """What a launch measures."""

    benchmark: str
    side: str


class Watch:
    def __init__(self, card: Card, name: str, patience: float) -> None:
        self._card, self._name, self._patience = card, name, patience
        self._memory = card.memory_used()
        self._settings = self._read_settings()
        self._counters = card.throttling()
        #: All ticks of the launches, and those that were throttled for each cause.
        self._ticks: defaultdict[Subject, Counter[str]] = defaultdict(Counter)
        self._loaded = self._slow = 0
        self._hottest = 0.0
        #: By topic, so that a later reading replaces an earlier one.
        self._seen: dict[str, str] = {}

    @property
    def warnings(self) -> list[str]:
        seen = dict(self._seen)
        # One low reading may only have caught the card on its way to sleep.
        if self._slow <= max(1, self._loaded // 2):
            seen.pop("clock", None)
        texts = *seen.values(), *self._uneven_throttling()
        return [f"{self._name} {text}" for text in texts]

    def start_counting(self) -> None:
        if self._counters:
            self._counters = self._card.throttling() or self._counters

    def stop_counting(self, subject: Subject) -> None:
        """Attribute the throttling since `start_counting` to this subject."""
        before = self._counters
        if not (before and (now := self._card.throttling())):
            return
        ticks, power = now.ticks - before.ticks, now.power - before.power
        heats = [late - early for early, late in zip(before.heats, now.heats, strict=True)]
        if min(ticks, power, *heats) >= 0:  # or else a counter has wrapped around
            counts = {"all": ticks, "heat": max(heats), "its power cap": power}
            self._ticks[subject].update({k: min(n, ticks) for k, n in counts.items()})

    def wait_for_memory(self, cancelled: Callable[[], bool]) -> None:
        """Freeing a large model's memory goes on after its process has ended."""
        if self._memory is None or not self._patience:
            return
        limit = self._memory + MEMORY_SLACK
        used = self._card.memory_used() or 0
        if used > limit:
            wait_until(
                lambda: cancelled() or (self._card.memory_used() or 0) <= limit, self._patience
            )
            used = self._card.memory_used() or 0
        if used > limit and not cancelled():
            self._seen["memory"] = (
                f"still had {used / GIB:.1f} GiB of memory in use {self._patience:g} s "
                "after a launch; a server may have been left running"
            )
        # What was not released in time is not waited for again.
        self._memory = used if used > limit else min(used, self._memory)

    def look(self) -> None:
        self._look_at_heat()
        self._look_at_clock()
        if cause := self._card.emergency():
            self._seen[cause] = f"was throttled by {cause} during a launch"
        for setting, now in self._read_settings().items():
            before = self._settings[setting]
            if before and now and before != now:
                self._seen[setting] = f"had its {setting} changed from {before} to {now} in the run"

    def _read_settings(self) -> dict[str, str | None]:
        cap = self._card.power_cap()
        level = self._card.performance_level()
        return {"performance level": level, "power cap": f"{cap} W" if cap else None}

    def _look_at_heat(self) -> None:
        heat = self._card.temperature()
        if heat and heat.now >= max(heat.critical - HEAT_MARGIN, self._hottest):
            self._hottest = heat.now
            self._seen["temperature"] = (
                f"reached a temperature of {heat.now:.0f} °C, and throttles at "
                f"{heat.critical:.0f} °C"
            )

    def _look_at_clock(self) -> None:
        if (self._card.busy_percent() or 0) < LOADED_PERCENT:
            return
        if clock := self._card.clock():
            self._loaded += 1
            if clock.now < SLOW_CLOCK * clock.top:
                self._slow += 1
                self._seen["clock"] = f"ran its clock at {clock.now} of {clock.top} MHz"

    def _uneven_throttling(self) -> Iterator[str]:
        """For each cause, the benchmark whose sides differ most."""
        long = {each: ticks for each, ticks in self._ticks.items() if ticks["all"] >= FEWEST_TICKS}
        names = [name for name, side in long if side == "head" and (name, "base") in long]
        for cause in "heat", "its power cap":
            shares = {each: ticks[cause] / ticks["all"] for each, ticks in long.items()}
            pairs = [(shares[Subject(n, "base")], shares[Subject(n, "head")], n) for n in names]
            uneven = [(abs(b - h), b, h, n) for b, h, n in pairs if abs(b - h) >= THROTTLED_GAP]
            if uneven:
                _, base, head, name = max(uneven)
                yield (
                    f"was throttled by {cause} for {base:.0%} of base's time and {head:.0%} of "
                    f"head's, in {name}"
                )


def wait_until(done: Callable[[], bool], patience: float) -> None:
    end = time.monotonic() + patience
    while not done() and time.monotonic() < end:
        time.sleep(POLL_SECONDS)
