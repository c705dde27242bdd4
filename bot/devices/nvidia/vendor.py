"""NVIDIA's GPUs: which ones this process may use, and how to pass them to a command."""

import ctypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from bot.devices.gpu import Gpu
from bot.devices.vendor import EngineKind, Passthrough, Vendor, select

if TYPE_CHECKING:
    from bot.devices.nvidia.nvml import Survey


@dataclass(frozen=True)
class Nvidia(Vendor):
    name = "nvidia"
    selector = "CUDA_VISIBLE_DEVICES"
    process_lister = "nvidia-smi"

    sysfs: Path
    #: The selector's value, if it is set.
    visible: str | None

    @cached_property
    def _survey(self) -> "Survey | None":
        """Skips importing pynvml on a machine without the driver."""
        try:
            ctypes.CDLL("libnvidia-ml.so.1")
        except OSError:
            return None
        from bot.devices.nvidia.nvml import survey

        return survey(self.sysfs)

    @property
    def gpus(self) -> list[Gpu]:
        return list(filter(None, self.numbered))

    @property
    def numbered(self) -> Sequence[Gpu | None]:
        return self._survey.gpus if self._survey else []

    @property
    def has_gpus(self) -> bool:
        return bool(self._survey and (self._survey.gpus or self._survey.problem))

    @property
    def offered(self) -> list[Gpu]:
        return select(self.numbered, self.visible)

    @property
    def driver(self) -> str | None:
        return self._survey.driver if self._survey else None

    def variables(self, gpus: Sequence[Gpu], inside: Passthrough | None) -> dict[str, str]:
        """By UUID, since CUDA and the driver number GPUs differently."""
        return {self.selector: ",".join(_uuids(gpus))}

    def choices(self, env: Mapping[str, str]) -> dict[str, str]:
        return {self.selector: env[self.selector]} if self.selector in env else {}

    def counted(self, inside: Passthrough | None) -> Sequence[Gpu | None]:
        return [gpu for gpu in self.gpus if gpu.uuid in inside.names] if inside else self.numbered

    def passthrough(self, gpus: Sequence[Gpu], engine: EngineKind) -> Passthrough:
        """Either engine needs NVIDIA's Container Toolkit, which adds the driver's libraries."""
        uuids = _uuids(gpus)
        if engine.podman:
            arguments = [word for each in uuids for word in ("--device", f"nvidia.com/gpu={each}")]
        else:  # Docker reads the value as a line of CSV
            devices = f"device={','.join(uuids)}"
            arguments = ["--gpus", f'"{devices}"' if uuids[1:] else devices]
        return Passthrough(self.name, uuids, arguments)

    def problem_inside(self, gpus: Passthrough) -> str | None:
        missing = [each for each in gpus.names if each not in _uuids(self.gpus)]
        if not missing:
            return None
        cause = self._survey.problem if self._survey else "the driver's libraries are not there"
        return (
            f"{missing[0]} is not seen{f', since {cause}' if cause else ''}; "
            "install NVIDIA's Container Toolkit, and for Podman run `nvidia-ctk cdi generate`"
        )

    def restriction(self) -> str | None:
        if self._survey and self._survey.problem:
            return f"{self._survey.problem}; see what `nvidia-smi` says"
        if not self.gpus:
            return (
                "no NVIDIA GPU was found; install its driver, or start this container with "
                "--gpus all, or correct the runner's `labels` or `vendor`"
            )
        if self.visible is not None:
            left = self.listed() or "none"
            return f"with {self.selector}={self.visible} it may use {left}; change that, or `gpus`"
        return None


def _uuids(gpus: Sequence[Gpu]) -> list[str]:
    return [str(gpu.uuid) for gpu in gpus]
