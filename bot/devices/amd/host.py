"""The machine as this process sees it, and which of its GPUs were handed down to it."""

import os
import platform
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from bot.devices.amd import sensors
from bot.devices.amd.discovery import Gpu, find_gpus, gpus_behind, has_hidden_gpus
from bot.devices.amd.sysfs import read_text
from bot.results import Machine

KFD = "/dev/kfd"
ROCR = "ROCR_VISIBLE_DEVICES"
#: These count within what `ROCR` leaves. HIP obeys the first that is set.
HIP = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
RENDER_DEVICES = "/etc/podinfo/gha-render-devices"
ISOLATION_SETTINGS = "/etc/podinfo/gha-gpu-isolation-settings"


@dataclass(frozen=True)
class Host:
    sysfs: Path
    rocm_path: Path
    #: Those of `ROCR` and `HIP` that are set.
    visible: Mapping[str, str]

    @classmethod
    def from_env(cls, env: Mapping[str, str]) -> "Host":
        sysfs = Path(env.get("BENCHBOT_SYSFS") or "/sys").absolute()
        lines = read_text(_beside(sysfs, ISOLATION_SETTINGS)).splitlines()
        given = {**dict(line.strip().split("=", 1) for line in lines if "=" in line), **env}
        # An empty one means no GPU, and not all.
        visible = {name: given[name] for name in (ROCR, *HIP) if name in given}
        return cls(sysfs, Path(env.get("ROCM_PATH") or "/opt/rocm"), visible)

    @cached_property
    def gpus(self) -> list[Gpu]:
        """A pod whose engine is a sidecar cannot read the topology, but has a list of its GPUs."""
        return find_gpus(self.sysfs) or gpus_behind(self.sysfs, self._pod_minors)

    @property
    def has_gpus(self) -> bool:
        """Whether or not this process may use or see them."""
        return bool(self.gpus) or has_hidden_gpus(self.sysfs)

    @cached_property
    def numbered(self) -> list[Gpu]:
        """The GPUs that the runtime counts: those whose device nodes are here."""
        if not self.path("/dev").is_dir():
            return self.gpus
        here = [gpu for gpu in self.gpus if self.path(gpu.render_node).exists()]
        # A pod whose engine runs in a sidecar has no nodes of its own, only the list of them.
        return here or [gpu for gpu in self.gpus if gpu.render_minor in self._pod_minors]

    @cached_property
    def offered(self) -> list[Gpu]:
        """The GPUs that a job may take."""
        gpus = _select(self.numbered, self.visible.get(ROCR))
        gpus = _select(
            gpus, next((self.visible[name] for name in HIP if name in self.visible), None)
        )
        return [gpu for gpu in gpus if not self._pod_minors or gpu.render_minor in self._pod_minors]

    @property
    def restrictions(self) -> list[str]:
        """What keeps `offered` from being all GPUs."""
        variables = [f"{name}={value}" for name, value in self.visible.items()]
        return variables + ([RENDER_DEVICES] if self._pod_minors else [])

    @cached_property
    def _pod_minors(self) -> set[int]:
        return set(map(int, re.findall(r"renderD(\d+)", read_text(self.path(RENDER_DEVICES)))))

    def groups(self, gpus: Sequence[Gpu]) -> list[int]:
        """The groups that own the GPUs' device nodes, but for root's."""
        paths = map(self.path, device_nodes(gpus))
        return sorted({path.stat().st_gid for path in paths if path.exists()} - {0})

    def lacks_nodes(self, gpus: Sequence[Gpu]) -> bool:
        """Whether only a sidecar has the GPUs' device nodes."""
        paths = map(self.path, device_nodes(gpus))
        return self.path("/dev").is_dir() and not all(path.exists() for path in paths)

    def closed_nodes(self, gpus: Sequence[Gpu]) -> list[str]:
        """The GPUs' device nodes that this user cannot open."""
        if not self.path("/dev").is_dir():
            return []
        return [n for n in device_nodes(gpus) if not os.access(self.path(n), os.R_OK | os.W_OK)]

    def group_only_nodes(self, gpus: Sequence[Gpu]) -> list[str]:
        """The GPUs' device nodes that are not open to all users."""
        paths = {node: self.path(node) for node in device_nodes(gpus)}
        return [n for n, path in paths.items() if path.exists() and ~path.stat().st_mode & 0o006]

    def machine(self, gpus: Sequence[Gpu]) -> Machine:
        if not gpus:
            return Machine(cpu=_cpu_model())
        return Machine(
            gpu=gpus[0].model,
            arch=gpus[0].arch or None,
            gpus=len(gpus),
            compute_units=gpus[0].compute_units or None,
            partition=gpus[0].partition,
            cpu=_cpu_model(),
            # The driver that comes with the kernel has no version of its own.
            driver=read_text(self.sysfs / "module/amdgpu/version") or platform.release(),
            rocm=self.rocm_version,
            performance_level=sensors.performance_level(gpus[0].card),
        )

    @property
    def rocm_version(self) -> str | None:
        return read_text(self.rocm_path / ".info/version").partition("-")[0] or None

    @property
    def balances_numa(self) -> bool:
        return read_text(self.path("/proc/sys/kernel/numa_balancing")) not in ("", "0")

    def path(self, name: str) -> Path:
        return _beside(self.sysfs, name)


def device_nodes(gpus: Sequence[Gpu]) -> list[str]:
    return [KFD, *(gpu.render_node for gpu in gpus)] if gpus else []


def _beside(sysfs: Path, name: str) -> Path:
    """The rest of the root moves with `/sys`, so that no GPU meets another machine's nodes."""
    return sysfs.parent / name.lstrip("/")


def _select(gpus: list[Gpu], wanted: str | None) -> list[Gpu]:
    """Apply a list of indices and UUIDs. Like the runtime, stop at the first that names no GPU."""
    if wanted is None:
        return gpus
    chosen: list[Gpu] = []
    for word in wanted.strip("\"'").lower().replace(" ", "").split(","):
        named = [
            gpu for index, gpu in enumerate(gpus) if word == str(index) or _has_uuid(gpu, word)
        ]
        if not named:
            break
        chosen += [gpu for gpu in named if gpu not in chosen]
    return chosen


def _has_uuid(gpu: Gpu, start: str) -> bool:
    return len(start) > len("gpu-") and (gpu.uuid or "").lower().startswith(start)


def _cpu_model() -> str:
    named = re.search(r"^model name\s*: (.+)", read_text(Path("/proc/cpuinfo")), re.MULTILINE)
    return named[1] if named else platform.machine()
