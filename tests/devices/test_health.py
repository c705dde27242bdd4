import struct
import threading
from contextlib import contextmanager

import pytest

from bot.devices.amd.gpu_metrics import read_throttling
from bot.devices.health import Subject, Watch
from tests.support.sysfs import FakeMachine, pool_of

GIB = 1 << 30
MEMORY = "mem_info_vram_used"


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr("bot.devices.allotment.LOOK_EVERY_SECONDS", 0.001)
    machine = FakeMachine("MI300X")
    healthy = {
        MEMORY: 300 << 20,
        "gpu_busy_percent": 0,
        "power_dpm_force_performance_level": "auto",
        "pp_dpm_sclk": "S: 95Mhz *\n0: 500Mhz\n1: 2100Mhz",
        "hwmon/hwmon3/temp2_input": 45_000,
        "hwmon/hwmon3/temp2_crit": 100_000,
        "hwmon/hwmon3/power1_cap": 750_000_000,
        "gpu_metrics": metrics(7, ticks=1000, power=900),
    }
    for name, value in healthy.items():
        machine.set(0, name, value)
    return machine


def metrics(revision, ticks, power=0, heat=0):
    header, counters = struct.pack("<HBB", 100, 1, revision), (ticks, 0, power, heat, 0, 0)
    if revision < 9:
        return header.ljust(32 if revision == 6 else 40, b"\xff") + struct.pack("<6I", *counters)
    # Each is a unit, a type, an id and values: a temperature, eight clocks, and the counters.
    listed = [(2, "H", 0, [42]), (1, "H", 31, [2100] * 8)]
    listed += [(0, "Q" if i % 2 else "I", i, [count]) for i, count in enumerate(counters, 9)]
    table = header + struct.pack("<i", len(listed))
    for unit, letter, name, values in listed:
        code = unit << 24 | {"H": 2, "I": 4, "Q": 6}[letter] << 20 | name << 10 | len(values)
        table += struct.pack(f"<Q{len(values)}{letter}", code, *values)
    return table


@contextmanager
def watched(machine, wait):
    """The pool, which collects the warnings, and its device."""
    with pool_of(machine.host(), gpu_wait=wait) as pool:
        yield pool, pool.take(1)


def wait_for_looks(count=4):
    looked, look = threading.Semaphore(0), Watch.look
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Watch, "look", lambda watch: (look(watch), looked.release()))
        assert all(looked.acquire(timeout=30) for _ in range(count))


def launch(device):
    device.before_launch()
    with device.watching(Subject("gemm", "head")):
        wait_for_looks()


def while_waiting(monkeypatch, action):
    monkeypatch.setattr("time.sleep", lambda _seconds: action())


def test_a_healthy_gpu_is_never_waited_for_and_gives_no_warning(machine, monkeypatch):
    while_waiting(monkeypatch, pytest.fail)
    with watched(machine, "1m") as (pool, device):
        launch(device)
    assert pool.warnings == []


def test_a_busy_gpu_is_waited_for(machine, monkeypatch):
    machine.set(0, "gpu_busy_percent", 97)
    while_waiting(monkeypatch, lambda: machine.set(0, "gpu_busy_percent", 0))
    with watched(machine, "1m") as (pool, _):
        assert pool.warnings == []


def test_a_gpu_that_stays_busy_is_reported(machine):
    machine.set(0, "gpu_busy_percent", 97)
    machine.set(0, MEMORY, 40 * GIB)
    with watched(machine, "10ms") as (pool, _):
        [warning] = pool.warnings
    assert "still busy after 0.01 s (97% busy, 40.0 GiB of memory in use)" in warning


def test_a_wait_of_0_never_waits_and_still_warns_of_a_busy_gpu(machine, monkeypatch):
    machine.set(0, "gpu_busy_percent", 97)
    while_waiting(monkeypatch, lambda: pytest.fail("it waited"))
    with watched(machine, "0") as (pool, device):
        machine.set(0, MEMORY, 180 * GIB)
        launch(device)
    assert "was busy (97% busy)" in pool.warnings[0]
    assert not any("memory" in warning for warning in pool.warnings)


def test_a_launch_waits_for_the_last_ones_memory(machine, monkeypatch):
    with watched(machine, "1m") as (pool, device):
        left = [0, 20 * GIB, 90 * GIB]
        machine.set(0, MEMORY, 180 * GIB)
        while_waiting(monkeypatch, lambda: machine.set(0, MEMORY, left.pop()))
        launch(device)
    assert (left, pool.warnings) == ([], [])


def test_memory_that_is_never_released_is_waited_for_once(machine, monkeypatch):
    with watched(machine, "10ms") as (pool, device):
        machine.set(0, MEMORY, 180 * GIB)
        launch(device)
        while_waiting(monkeypatch, pytest.fail)
        launch(device)
    [warning] = pool.warnings
    assert "still had 180.0 GiB of memory in use" in warning


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"hwmon/hwmon3/temp2_input": 98_000}, "98 °C, and throttles at 100 °C"),
        ({"hwmon/hwmon3/power1_cap": 500_000_000}, "power cap changed from 750 W to 500 W"),
        ({"power_dpm_force_performance_level": "low"}, "level changed from auto to low"),
        ({"gpu_busy_percent": 99, "pp_dpm_sclk": "0: 500Mhz *\n1: 2100Mhz"}, "500 of 2100 MHz"),
    ],
)
def test_trouble_that_ends_with_the_launch_is_one_warning(machine, changes, expected):
    with watched(machine, "1m") as (pool, device):
        idle = {name: machine.sensor(0, name).read_bytes() for name in changes}
        with device.watching(Subject("gemm", "head")):
            for values in changes, idle:
                for name, value in values.items():
                    machine.set(0, name, value)
                if values is changes:
                    wait_for_looks()
    [warning] = pool.warnings
    assert warning.startswith("The MI300X at 0000:01:00.0")
    assert expected in warning


@pytest.mark.parametrize(
    "content", [b"", b"N/A", b"\x08\0\x01\x07", b"\x08\0\x01\x09" + b"\x7f" * 99]
)
def test_sensors_that_cannot_be_understood_are_passed_over(machine, content):
    with watched(machine, "1m") as (pool, device):
        for name in (MEMORY, "gpu_busy_percent", "gpu_metrics", "hwmon/hwmon3/temp2_input"):
            machine.set(0, name, content)
        launch(device)
    assert pool.warnings == []


def throttled(machine, revision, launches):
    """The warnings after launches that each raise the counts of ticks, power and heat."""
    counts = 1000, 900, 0
    machine.set(0, "gpu_metrics", metrics(revision, *counts))
    with watched(machine, "1m") as (pool, device):
        for subject, rise in launches.items():
            with device.watching(Subject(*subject.split())):
                counts = [(count + more) % 2**32 for count, more in zip(counts, rise, strict=True)]
                machine.set(0, "gpu_metrics", metrics(revision, *counts))
    return pool.warnings


@pytest.mark.parametrize("revision", [6, 7, 8, 9])
def test_sides_that_were_throttled_differently(machine, revision):
    heat, power = throttled(machine, revision, {"a base": (900, 90, 0), "a head": (1000, 870, 500)})
    assert heat.endswith("by heat for 0% of base's time and 50% of head's, in a")
    assert power.endswith("by its power cap for 10% of base's time and 87% of head's, in a")


@pytest.mark.parametrize(
    "launches",
    [
        {"a base": (1000, 870, 0), "a head": (2000, 1650, 0)},
        {"a head": (1000, 870, 0)},
        {"a base": (1000, 0, 0), "a head": (1000, 0, 0), "new head": (9000, 9000, 0)},
        {"a base": (20, 0, 0), "a head": (20, 20, 0)},
        {"a base": (1000, 870, 0), "a head": (2**32 - 500, 0, 0)},
    ],
    ids=["alike", "one side", "another benchmark", "too short", "wrapped"],
)
def test_an_ordinary_heavy_load_gives_no_warning(machine, launches):
    assert throttled(machine, 7, launches) == []


def test_counters_that_keep_step_with_the_ticks_are_ignored():
    assert read_throttling(metrics(6, 10_657_785, 10_657_785, 7)) == (10_657_785, 0, (0, 7, 0, 0))
