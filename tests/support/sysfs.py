"""A stand-in machine: a sysfs tree as the amdgpu driver lays it out, and the files beside it."""

import os
from contextlib import closing
from pathlib import Path

from bot.config import Runner
from bot.devices import Host, Pool, demand_of

#: PCI id, gfx target version, compute units and dies.
MODELS = {
    "MI210": (0x740F, 90010, 104, 1),
    "MI250": (0x740C, 90010, 104, 1),
    "MI250X": (0x740C, 90010, 110, 1),
    "MI300X": (0x74A1, 90402, 304, 8),
    "MI325X": (0x74A5, 90402, 304, 8),
    "RX 7900 XTX": (0x744C, 110000, 96, 1),
    "integrated": (0x164E, 100306, 2, 1),
}


class FakeMachine:
    def __init__(self, *models):
        """It lies where the tests' `BENCHBOT_SYSFS` points, and starts with one CPU node."""
        self.sysfs = Path(os.environ["BENCHBOT_SYSFS"])
        self.gpus = self._cards = 0
        self._node(0, cpu_cores_count=16, simd_count=0, drm_render_minor=0)
        for model in models:
            self.add(model)

    def add(self, model, partitions=1, *, own_ids=False):
        """With `own_ids` each partition has a `unique_id` of its own, as from Linux 6.18."""
        device_id, target, compute_units, dies = MODELS[model]
        self._cards += 1
        for function in range(partitions):
            self._node(
                self.gpus + 1,
                simd_count=4 * compute_units // partitions,
                simd_per_cu=4,
                gfx_target_version=target,
                device_id=device_id,
                location_id=self._cards << 8 | function,
                domain=0,
                drm_render_minor=128 + self.gpus,
                unique_id=0xA0 + self._cards + (function << 32) * own_ids,
                num_xcc=dies // partitions,
            )
            self.gpus += 1
        return self

    def hide(self, *gpus):
        """The topology lists these GPUs but cannot be read, as outside their device cgroup."""
        for gpu in gpus:
            (self.sysfs / f"class/kfd/kfd/topology/nodes/{gpu + 1}/properties").unlink()

    def lock(self, gpu):
        """The folder that a job locks to hold this GPU."""
        return self.sysfs / f"class/kfd/kfd/topology/nodes/{gpu + 1}"

    def sensor(self, gpu, name):
        return self.sysfs / f"class/drm/renderD{128 + gpu}/device" / name

    def set(self, gpu, name, value):
        self.write(self.sensor(gpu, name), value)

    def devices(self, *gpus):
        """Make /dev, with the nodes of these GPUs."""
        (self.sysfs.parent / "dev").mkdir(exist_ok=True)
        names = ["dev/kfd", *(f"dev/dri/renderD{128 + gpu}" for gpu in gpus)] if gpus else []
        return [self.write(name, "") for name in names]

    def write(self, name, value):
        """A reader sees the old content or the new, as in sysfs."""
        path = self.sysfs.parent / name
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_name("draft")
        draft.write_bytes(value if isinstance(value, bytes) else f"{value}\n".encode())
        return draft.replace(path)

    def host(self, **env):
        rocm = self.sysfs.parent / "opt/rocm"
        return Host.from_env({"BENCHBOT_SYSFS": str(self.sysfs), "ROCM_PATH": str(rocm), **env})

    def _node(self, number, **properties):
        text = "\n".join(f"{key} {value}" for key, value in properties.items())
        self.write(f"sys/class/kfd/kfd/topology/nodes/{number}/properties", text)


def pool_of(host, engine=None, **keys):
    """The GPUs of a runner with these keys, to be entered."""
    runner = Runner.model_validate({key.replace("_", "-"): value for key, value in keys.items()})
    return closing(Pool(demand_of("lab", runner, host), runner, host, engine, print))
