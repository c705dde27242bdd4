"""AMD's GPUs: which of them were handed down to this process, and how a command reaches them."""

import os
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from pathlib import Path

from bot.devices.amd.discovery import find_gpus, gpus_behind, has_hidden_gpus, render_node
from bot.devices.amd.rocminfo import rocminfo_problem
from bot.devices.gpu import Gpu
from bot.devices.sysfs import read_text
from bot.devices.vendor import EngineKind, Passthrough, Vendor, select

KFD = "/dev/kfd"
ROCR = "ROCR_VISIBLE_DEVICES"
#: These count within what `ROCR` leaves. HIP obeys the first that is set.
HIP = ("HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES")
RENDER_DEVICES = "/etc/podinfo/gha-render-devices"
ISOLATION_SETTINGS = "/etc/podinfo/gha-gpu-isolation-settings"


@dataclass(frozen=True)
class Amd(Vendor):
    name = "amd"
    selector = ROCR
    process_lister = "amd-smi process"

    sysfs: Path
    rocm_path: Path
    #: Those of `ROCR` and `HIP` that are set.
    visible: Mapping[str, str]

    @classmethod
    def from_env(cls, sysfs: Path, env: Mapping[str, str]) -> "Amd":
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
        return bool(self.gpus) or has_hidden_gpus(self.sysfs)

    @cached_property
    def numbered(self) -> list[Gpu]:
        """The GPUs that the runtime counts: those whose device nodes are here."""
        if not self._path("/dev").is_dir():
            return self.gpus
        here = [gpu for gpu in self.gpus if self._path(str(gpu.render_node)).exists()]
        # A pod whose engine runs in a sidecar has no nodes of its own, only the list of them.
        return here or list(filter(self._is_the_pods, self.gpus))

    @cached_property
    def offered(self) -> list[Gpu]:
        gpus = reduce(select, self.choices(self.visible).values(), self.numbered)
        return [gpu for gpu in gpus if not self._pod_minors or self._is_the_pods(gpu)]

    @property
    def driver(self) -> str:
        """The driver that comes with the kernel has no version of its own."""
        return read_text(self.sysfs / "module/amdgpu/version") or platform.release()

    @property
    def rocm_version(self) -> str | None:
        return read_text(self.rocm_path / ".info/version").partition("-")[0] or None

    def variables(self, gpus: Sequence[Gpu], inside: Passthrough | None) -> dict[str, str]:
        """Indices, since a card's partitions can share one UUID. HIP's count within the runtime's.

        Ray refuses to start with the runtime's variable alone.
        """
        counted = self.counted(inside)
        inherited = [] if inside else [name for name in HIP if name in self.visible]
        within = dict.fromkeys([HIP[0], *inherited], ",".join(map(str, range(len(gpus)))))
        return {ROCR: ",".join(str(counted.index(gpu)) for gpu in gpus), **within}

    def choices(self, env: Mapping[str, str]) -> dict[str, str]:
        within = [name for name in HIP if name in env][:1]
        return {name: env[name] for name in (ROCR, *within) if name in env}

    def counted(self, inside: Passthrough | None) -> list[Gpu]:
        return [g for g in self.numbered if not inside or str(g.render_node) in inside.names]

    def passthrough(self, gpus: Sequence[Gpu], engine: EngineKind) -> Passthrough:
        """A rootless engine cannot hide a GPU from the topology, and so has to pass on them all.

        The runtime does not start if a GPU that it finds there has no node.
        """
        nodes = _nodes([gpu for gpu in self.numbered if gpu in gpus or engine.rootless])
        paths = [path for path in map(self._path, nodes) if path.exists()]
        return Passthrough(
            self.name,
            names=nodes[1:],
            arguments=[word for node in nodes for word in ("--device", node)],
            nodes=nodes,
            groups=sorted({path.stat().st_gid for path in paths} - {0}),
            in_sidecar=self._path("/dev").is_dir() and len(paths) < len(nodes),
        )

    def problem_inside(self, gpus: Passthrough) -> str | None:
        for node in gpus.nodes:
            try:
                os.close(os.open(self._path(node), os.O_RDWR))
            except OSError as error:
                return (
                    f"{node} cannot be opened ({error.strerror}); "
                    "let the runner's user, or a group that owns the node, read and write it"
                )
        return rocminfo_problem(self.rocm_path)

    def restriction(self) -> str | None:
        if not self.gpus and self.has_gpus:
            return (
                "this machine's GPUs are hidden from this process; give its container or job the "
                "devices, or where the engine is a sidecar, list the pod's render nodes in "
                f"{RENDER_DEVICES}"
            )
        if not self.gpus:
            return (
                f"no AMD GPU is listed under {self.sysfs}/class/kfd; load the amdgpu driver, "
                "correct the runner's `labels`, or set `gpus: 0`. "
                "To try it on this machine, `benchbot run --in-place` needs no GPU"
            )
        if not self.numbered:
            return (
                "no render node is in /dev/dri; "
                "start this container with --device /dev/kfd --device /dev/dri"
            )
        limits = [f"{name}={value}" for name, value in self.visible.items()]
        if limits := limits + ([RENDER_DEVICES] if self._pod_minors else []):
            left = self.listed() or "none"
            return f"with {' and '.join(limits)} it may use {left}; {self._lifting()}"
        return None

    def access_problem(self, gpus: Sequence[Gpu]) -> str | None:
        return next(
            (
                f"this user cannot open {node}; join the group that owns it (usually `render`) "
                "and restart the runner, or in a container pass it with --device and --group-add"
                for node in self._closed_nodes(gpus)
            ),
            None,
        )

    def advice(self, gpus: Sequence[Gpu], *, in_place: bool) -> Iterator[str]:
        for gpu in gpus:
            level = gpu.card.performance_level() or ""
            if level == "low" or level.startswith("profile_min"):
                yield (
                    f"{gpu.card_name} is held at its lowest clocks; "
                    "run `amd-smi set --gpu all --perf-level auto`"
                )
        if read_text(self._path("/proc/sys/kernel/numa_balancing")) not in ("", "0"):
            yield (
                "Automatic NUMA balancing is on, and stalls GPUs while it moves pages; "
                "run `sysctl kernel.numa_balancing=0`"
            )
        if in_place and not self.rocm_version:
            yield (
                f"No ROCm is in {self.rocm_path}, so reports cannot name its version; "
                "set ROCM_PATH, or give the runner an `image`"
            )

    def engine_problems(self, engine: EngineKind) -> Iterator[tuple[str, bool]]:
        passed = self.passthrough(self.offered, engine)
        if not engine.rootless or passed.in_sidecar:
            return
        paths = {node: self._path(node) for node in _nodes(self.offered)}
        guarded = [n for n, path in paths.items() if path.exists() and ~path.stat().st_mode & 0o006]
        if closed := self._closed_nodes(self.offered):
            problem = f"A rootless engine cannot pass on {closed[0]}, which this user cannot open"
            yield f"{problem}; add the user to the group that owns it", True
        elif guarded and not engine.podman:
            problem = (
                f"Rootless Docker drops the group through which {guarded[0]} is usually opened"
            )
            cure = "give this user an ACL on the GPU's nodes, or use `engine: podman`"
            yield f"{problem}; {cure}", False

    @cached_property
    def _pod_minors(self) -> set[int]:
        return set(map(int, re.findall(r"renderD(\d+)", read_text(self._path(RENDER_DEVICES)))))

    def _is_the_pods(self, gpu: Gpu) -> bool:
        return gpu.render_node in {render_node(minor) for minor in self._pod_minors}

    def _closed_nodes(self, gpus: Sequence[Gpu]) -> list[str]:
        if not self._path("/dev").is_dir():
            return []
        return [n for n in _nodes(gpus) if not os.access(self._path(n), os.R_OK | os.W_OK)]

    def _lifting(self) -> str:
        doubled = [name for name in HIP if name in self.visible and ROCR in self.visible]
        if not doubled:
            return "change that, or `gpus`"
        return (
            f"{doubled[0]} counts within what {ROCR} leaves, so unset {' and '.join(doubled)} "
            "before the runner starts (Slurm sets them all, unless gres.conf has Flags=amd_gpu_env)"
        )

    def _path(self, name: str) -> Path:
        return _beside(self.sysfs, name)


def _nodes(gpus: Sequence[Gpu]) -> list[str]:
    return [KFD, *(str(gpu.render_node) for gpu in gpus)] if gpus else []


def _beside(sysfs: Path, name: str) -> Path:
    """The rest of the root moves with `/sys`, so that no GPU meets another machine's nodes."""
    return sysfs.parent / name.lstrip("/")
