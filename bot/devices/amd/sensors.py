"""A card's sensors, as the amdgpu driver shows them in sysfs."""

import re
from functools import cache
from pathlib import Path

from bot.devices.amd.gpu_metrics import read_throttling
from bot.devices.gpu import Card, Clock, Temperature, Throttling
from bot.devices.sysfs import read_bytes, read_int, read_text


class AmdCard(Card):
    def memory_used(self) -> int | None:
        return read_int(self.device / "mem_info_vram_used")

    def busy_percent(self) -> int | None:
        return read_int(self.device / "gpu_busy_percent")

    def performance_level(self) -> str | None:
        return read_text(self.device / "power_dpm_force_performance_level") or None

    def power_cap(self) -> int | None:
        microwatts = next(map(read_int, _hwmon(self.device, "power1_cap")), None)
        return microwatts // 1_000_000 if microwatts else None

    def temperature(self) -> Temperature | None:
        found = [
            Temperature(now / 1000, critical / 1000)
            for sensor, critical in _critical_temperatures(self.device)
            if (now := read_int(sensor))
        ]
        return min(found, key=lambda each: each.critical - each.now, default=None)

    def clock(self) -> Clock | None:
        levels = re.findall(r"(\d+)mhz( \*)?", read_text(self.device / "pp_dpm_sclk").lower())
        now = next((int(speed) for speed, current in levels if current), None)
        return Clock(now, max(int(speed) for speed, _ in levels)) if now else None

    def throttling(self) -> Throttling | None:
        return read_throttling(read_bytes(self.device / "gpu_metrics"))


@cache
def _hwmon(device: Path, pattern: str) -> list[Path]:
    return list(device.glob(f"hwmon/hwmon*/{pattern}"))


@cache
def _critical_temperatures(device: Path) -> list[tuple[Path, int]]:
    return [
        (sensor, critical)
        for sensor in _hwmon(device, "temp*_input")
        if (critical := read_int(sensor.with_name(sensor.name.replace("_input", "_crit"))))
    ]
