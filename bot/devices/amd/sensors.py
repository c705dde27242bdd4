"""A card's sensors. One that the driver does not offer reads as None."""

import re
from functools import cache
from pathlib import Path
from typing import NamedTuple

from bot.devices.amd.discovery import Card
from bot.devices.amd.gpu_metrics import Throttling, read_throttling
from bot.devices.amd.sysfs import read_bytes, read_int, read_text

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


def memory_used(card: Card) -> int | None:
    return read_int(card.device / "mem_info_vram_used")


def busy_percent(card: Card) -> int | None:
    return read_int(card.device / "gpu_busy_percent")


def occupation(card: Card) -> str | None:
    """The signs that another program uses the card. Other pods' processes cannot be listed."""
    percent, memory = busy_percent(card) or 0, memory_used(card) or 0
    signs = [f"{percent}% busy"] if percent > IDLE_PERCENT else []
    if memory > IDLE_MEMORY:
        signs.append(f"{memory / GIB:.1f} GiB of memory in use")
    return ", ".join(signs) or None


def performance_level(card: Card) -> str | None:
    return read_text(card.device / "power_dpm_force_performance_level") or None


def power_cap(card: Card) -> int | None:
    """In watts."""
    microwatts = next(map(read_int, _hwmon(card, "power1_cap")), None)
    return microwatts // 1_000_000 if microwatts else None


def temperature(card: Card) -> Temperature | None:
    """Of the sensor that is nearest to its limit."""
    found = [
        Temperature(now / 1000, critical / 1000)
        for sensor, critical in _critical_temperatures(card)
        if (now := read_int(sensor))
    ]
    return min(found, key=lambda each: each.critical - each.now, default=None)


def clock(card: Card) -> Clock | None:
    levels = re.findall(r"(\d+)mhz( \*)?", read_text(card.device / "pp_dpm_sclk").lower())
    now = next((int(speed) for speed, current in levels if current), None)
    return Clock(now, max(int(speed) for speed, _ in levels)) if now else None


def throttling(card: Card) -> Throttling | None:
    return read_throttling(read_bytes(card.device / "gpu_metrics"))


@cache
def _hwmon(card: Card, pattern: str) -> list[Path]:
    return list(card.device.glob(f"hwmon/hwmon*/{pattern}"))


@cache
def _critical_temperatures(card: Card) -> list[tuple[Path, int]]:
    return [
        (sensor, critical)
        for sensor in _hwmon(card, "temp*_input")
        if (critical := read_int(sensor.with_name(sensor.name.replace("_input", "_crit"))))
    ]
