"""NVIDIA's cards on the stand-in machine, as nvml.c tells of them to the real nvidia-ml-py."""

import subprocess
from pathlib import Path

from tests.support.sysfs import FakeMachine

GIB = 1 << 30
#: The driver's name for it, its compute capability, and its GiB.
MODELS = {
    "T400": ("NVIDIA T400", 75, 2),
    "A100": ("NVIDIA A100-SXM4-40GB", 80, 40),
    "H100": ("NVIDIA H100 80GB HBM3", 90, 80),
}
_DRIVER, _SLICES = 99, 100


def build_library(folder):
    source, library = Path(__file__).with_suffix(".c"), folder / "libnvidia-ml.so.1"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return folder


def uuid(card):
    return f"GPU-{card}fa1c0de-0000-0000-0000-000000000000"


class NvidiaCards:
    def __init__(self, library, *models):
        self.machine, self.count = FakeMachine(), 0
        #: Only a command with these variables finds the library.
        self.env = {"LD_LIBRARY_PATH": str(library)}
        self.set_driver(version="580.65.06", count=0)
        for model in models:
            self.add(model)

    def add(self, model, slices=None):
        """`slices` turns MIG on. Each is a profile, or None for a gap."""
        (name, sm, size), card = MODELS[model], self.count
        address = f"0000:{0xB0 + card:x}:00.0"
        self.machine.write(f"sys/bus/pci/devices/{address}/vendor", "0x10de")
        self.set(card, name=name, sm=sm, memory=size * GIB, uuid=uuid(card))
        self.set(card, address=f"0000{address.upper()}", mig=int(slices is not None))
        for index, profile in enumerate(slices or ()):
            if profile:
                own = {"name": f"{name} MIG {profile}", "uuid": f"MIG-{card}-{index}"}
                gib = int(profile.partition(".")[2].removesuffix("gb"))
                self._write((card + 1) * _SLICES + index, own | {"memory": gib * GIB})
        self.count += 1
        self.set_driver(count=self.count)

    def set(self, card, **values):
        self._write(card + 1, values)

    def set_driver(self, **values):
        self._write(_DRIVER, values)

    def file(self, card, key):
        return self.machine.sysfs.parent / f"nvml/{card + 1}/{key}"

    def _write(self, handle, values):
        for key, value in values.items():
            self.machine.write(f"nvml/{handle}/{key}", value)
