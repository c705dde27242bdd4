"""Finding cards and MIG slices, and reading their sensors."""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pynvml as nvml

from bot.devices.gpu import Card, Clock, Gpu, Temperature, Throttling

#: Where a card is locked if sysfs does not show it, as under WSL.
_LOCKS = Path("/tmp")
_EMERGENCIES = {
    nvml.nvmlClocksEventReasonSwThermalSlowdown: "heat",
    nvml.nvmlClocksEventReasonHwThermalSlowdown: "heat",
    nvml.nvmlClocksEventReasonHwPowerBrakeSlowdown: "its power supply",
    nvml.nvmlClocksEventReasonHwSlowdown: "a hardware slowdown",
}


@dataclass(frozen=True)
class Survey:
    #: None stands for a card that cannot be used, so the later ones keep their numbers.
    gpus: list[Gpu | None] = field(default_factory=list)
    driver: str | None = None
    #: Why some or all of the machine's GPUs are not among `gpus`.
    problem: str | None = None


@dataclass(frozen=True)
class NvidiaCard(Card):
    handle: Any = field(compare=False)
    #: The MIG slices that this process can see. With MIG on, memory is reported per slice.
    slices: tuple[Any, ...] = field(default=(), compare=False)

    def memory_used(self) -> int | None:
        found = [memory.used for each in self.slices or [self.handle] if (memory := _memory(each))]
        return sum(found) if found else None

    def busy_percent(self) -> int | None:
        rates = _ask(nvml.nvmlDeviceGetUtilizationRates, self.handle)
        return int(rates.gpu) if rates else None

    def power_cap(self) -> int | None:
        milliwatts = _ask(nvml.nvmlDeviceGetEnforcedPowerLimit, self.handle)
        return milliwatts // 1000 if milliwatts else None

    def temperature(self) -> Temperature | None:
        now = _ask(nvml.nvmlDeviceGetTemperature, self.handle, nvml.NVML_TEMPERATURE_GPU)
        kinds = nvml.NVML_TEMPERATURE_THRESHOLD_GPU_MAX, nvml.NVML_TEMPERATURE_THRESHOLD_SLOWDOWN
        limits = (_ask(nvml.nvmlDeviceGetTemperatureThreshold, self.handle, k) for k in kinds)
        critical = min(filter(None, limits), default=None)
        return Temperature(now, critical) if now and critical else None

    def clock(self) -> Clock | None:
        readers = nvml.nvmlDeviceGetClockInfo, nvml.nvmlDeviceGetMaxClockInfo
        now, top = (_ask(reader, self.handle, nvml.NVML_CLOCK_SM) for reader in readers)
        return Clock(now, top) if now and top else None

    def throttling(self) -> Throttling | None:
        causes = nvml.NVML_PERF_POLICY_POWER, nvml.NVML_PERF_POLICY_THERMAL
        power, heat = (_ask(nvml.nvmlDeviceGetViolationStatus, self.handle, c) for c in causes)
        if not (power and heat):
            return None
        now, *slowed = (
            nanoseconds // 1_000_000
            for nanoseconds in (time.monotonic_ns(), power.violationTime, heat.violationTime)
        )
        return Throttling(now, slowed[0], (slowed[1],))

    def emergency(self) -> str | None:
        reasons = _ask(nvml.nvmlDeviceGetCurrentClocksEventReasons, self.handle)
        if reasons is None:  # its name before driver 535
            reasons = _ask(nvml.nvmlDeviceGetCurrentClocksThrottleReasons, self.handle) or 0
        return next((cause for bit, cause in _EMERGENCIES.items() if reasons & bit), None)

    def occupation(self) -> str | None:
        handles = self.slices or [self.handle]
        listed = any(_ask(nvml.nvmlDeviceGetComputeRunningProcesses, each) for each in handles)
        return super().occupation() or ("another program has it open" if listed else None)


def survey(sysfs: Path) -> Survey:
    """In the order of `nvidia-smi`. A card with MIG on counts as its slices."""
    try:
        nvml.nvmlInit()
        count = nvml.nvmlDeviceGetCount()
    except nvml.NVMLError as error:
        absent = error.value in (
            nvml.NVML_ERROR_LIBRARY_NOT_FOUND,
            nvml.NVML_ERROR_DRIVER_NOT_LOADED,
        )
        return Survey(problem=None if absent else f"NVIDIA's driver does not answer ({error})")
    gpus: list[Gpu | None] = []
    problem = None
    for index in range(count):
        try:
            if not (found := _gpus_of(nvml.nvmlDeviceGetHandleByIndex(index), sysfs)):
                problem = f"NVIDIA's card {index} has MIG on, and no slice"
        except nvml.NVMLError as error:
            found, problem = [], f"NVIDIA's card {index} does not answer ({error})"
        gpus += found or [None]
    return Survey(gpus, _ask(nvml.nvmlSystemGetDriverVersion), problem)


def _gpus_of(handle: Any, sysfs: Path) -> list[Gpu]:
    uuid, pci = nvml.nvmlDeviceGetUUID(handle), _ask(nvml.nvmlDeviceGetPciInfo, handle)
    address = pci.busId.lower()[-len("0000:00:00.0") :] if pci else uuid
    device = sysfs / "bus/pci/devices" / address
    mode = _ask(nvml.nvmlDeviceGetMigMode, handle)
    is_sliced = bool(mode) and mode[0] == nvml.NVML_DEVICE_MIG_ENABLE
    slices = tuple(_slices(handle)) if is_sliced else ()
    capability, memory = _ask(nvml.nvmlDeviceGetCudaComputeCapability, handle), _memory(handle)
    whole = Gpu(
        vendor="nvidia",
        model=nvml.nvmlDeviceGetName(handle).removeprefix("NVIDIA "),
        arch=f"sm_{capability[0]}{capability[1]}" if capability else "",
        compute_units=0,
        partition=None,
        memory=memory and memory.total,
        uuid=uuid,
        card=NvidiaCard(address, _lock_folder(device, uuid), device, handle, slices),
    )
    return [_slice_of(whole, each) for each in slices] if is_sliced else [whole]


def _slices(handle: Any) -> Iterator[Any]:
    for index in range(nvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
        if found := _ask(nvml.nvmlDeviceGetMigDeviceHandleByIndex, handle, index):
            yield found


def _slice_of(whole: Gpu, handle: Any) -> Gpu:
    """Its name is the card's, and then its profile: `… MIG 1g.10gb`."""
    profile, memory = nvml.nvmlDeviceGetName(handle).partition("MIG")[2], _memory(handle)
    uuid = nvml.nvmlDeviceGetUUID(handle)
    return replace(whole, partition=f"MIG{profile}", memory=memory and memory.total, uuid=uuid)


def _lock_folder(device: Path, uuid: str) -> Path:
    if device.is_dir():
        return device
    folder = _LOCKS / f"benchbot-{uuid}"
    with suppress(FileExistsError):
        folder.mkdir()
        folder.chmod(0o755)
    return folder


def _memory(handle: Any) -> Any:
    """Prefer v2 of the call, which excludes the memory that the driver reserves."""
    read = nvml.nvmlDeviceGetMemoryInfo
    return _ask(read, handle, nvml.nvmlMemory_v2) or _ask(read, handle)


def _ask(function: Callable[..., Any], *args: object) -> Any:
    """None if this card or driver does not support the query."""
    try:
        return function(*args)
    except (nvml.NVMLError, nvml.NVMLLibraryMismatchError):
        return None
