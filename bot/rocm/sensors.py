"""A card's sensors. One that the driver does not offer reads as None."""

import re
import struct
from typing import NamedTuple

from bot.rocm.discovery import Card
from bot.rocm.sysfs import read_bytes, read_int, read_text

GIB = 1 << 30
#: An idle card keeps some memory for the driver, and some activity for a display.
IDLE_MEMORY = GIB
IDLE_PERCENT = 10

# Where the throttle counters start in `gpu_metrics`, by its format and content revision.
_COUNTERS_AT = {(1, 6): 32, (1, 7): 40, (1, 8): 40}
_COUNTERS = struct.Struct("<6I")


class Temperature(NamedTuple):
    """In degrees Celsius."""

    now: float
    critical: float


class Clock(NamedTuple):
    """The shader clock, in MHz."""

    now: int
    top: int


class Throttling(NamedTuple):
    """The firmware's running counts: of all ticks, and of those slowed for each cause."""

    ticks: int
    processor_hot: int
    power: int
    socket_heat: int
    regulator_heat: int
    memory_heat: int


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
    microwatts = next(map(read_int, card.device.glob("hwmon/hwmon*/power1_cap")), None)
    return microwatts // 1_000_000 if microwatts else None


def temperature(card: Card) -> Temperature | None:
    """Of the sensor that is nearest to its limit."""
    found = []
    for sensor in card.device.glob("hwmon/hwmon*/temp*_input"):
        now = read_int(sensor)
        critical = read_int(sensor.with_name(sensor.name.replace("_input", "_crit")))
        if now and critical:
            found.append(Temperature(now / 1000, critical / 1000))
    return min(found, key=lambda each: each.critical - each.now, default=None)


def clock(card: Card) -> Clock | None:
    levels = re.findall(r"(\d+)mhz( \*)?", read_text(card.device / "pp_dpm_sclk").lower())
    now = next((int(speed) for speed, current in levels if current), None)
    return Clock(now, max(int(speed) for speed, _ in levels)) if now else None


def throttling(card: Card) -> Throttling | None:
    """MI300 and later count this."""
    table = read_bytes(card.device / "gpu_metrics")
    start = _COUNTERS_AT.get((table[2], table[3])) if len(table) > 3 else None
    if start is None or len(table) < start + _COUNTERS.size:
        return None
    return Throttling(*_COUNTERS.unpack_from(table, start))
