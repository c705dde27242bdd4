"""The machine as this process sees it."""

import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from bot.config.runner import Runner, VendorName
from bot.devices.amd.vendor import Amd
from bot.devices.gpu import Gpu
from bot.devices.nvidia.vendor import Nvidia
from bot.devices.sysfs import read_text
from bot.devices.vendor import Vendor
from bot.results import Machine

#: Integrated GPUs have at most this many compute units.
_INTEGRATED_UNITS = 16


@dataclass(frozen=True)
class Host:
    sysfs: Path
    amd: Amd
    nvidia: Nvidia

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Host":
        sysfs = Path(env.get("BENCHBOT_SYSFS") or "/sys").absolute()
        return cls(sysfs, Amd.from_env(sysfs, env), Nvidia(sysfs, env.get(Nvidia.selector)))

    @property
    def vendors(self) -> dict[VendorName, Vendor]:
        return {each.name: each for each in (self.amd, self.nvidia)}

    @property
    def preferred(self) -> Vendor:
        """AMD, unless only NVIDIA has a card to offer. Integrated GPUs do not count."""
        if any(not 0 < gpu.compute_units <= _INTEGRATED_UNITS for gpu in self.amd.offered):
            return self.amd
        if self.nvidia.offered or (self.nvidia.has_gpus and not self.amd.has_gpus):
            return self.nvidia
        return self.amd

    def vendor_of(self, runner: Runner) -> Vendor:
        return self.vendors[runner.vendor] if runner.vendor else self.preferred

    @property
    def gpus(self) -> list[Gpu]:
        return [gpu for vendor in self.vendors.values() for gpu in vendor.gpus]

    @property
    def has_gpus(self) -> bool:
        return any(vendor.has_gpus for vendor in self.vendors.values())

    @property
    def rocm_version(self) -> str | None:
        return self.amd.rocm_version

    def machine(self, gpus: Sequence[Gpu]) -> Machine:
        if not gpus:
            return Machine(cpu=_cpu_model())
        first = gpus[0]
        return Machine(
            gpu=first.model,
            arch=first.arch or None,
            gpus=len(gpus),
            compute_units=first.compute_units or None,
            partition=first.partition,
            cpu=_cpu_model(),
            driver=self.vendors[first.vendor].driver,
            rocm=self.rocm_version if first.vendor == self.amd.name else None,
            performance_level=first.card.performance_level(),
        )


def _cpu_model() -> str:
    named = re.search(r"^model name\s*: (.+)", read_text(Path("/proc/cpuinfo")), re.MULTILINE)
    return named[1] if named else platform.machine()
