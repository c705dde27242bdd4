import struct
from contextlib import contextmanager

import pytest

from bot.config import Runner
from bot.rocm.allotment import WatchedDevice, allot
from bot.rocm.demand import demand_of
from tests.support.sysfs import FakeMachine

GIB = 1 << 30
MEMORY = "mem_info_vram_used"


@pytest.fixture
def machine(monkeypatch):
    monkeypatch.setattr("bot.rocm.allotment.LOOK_EVERY_SECONDS", 0)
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
    header = struct.pack("<HBB", 100, 1, revision).ljust(32 if revision == 6 else 40, b"\xff")
    return header + struct.pack("<6I", ticks, 0, power, heat, 0, 0)


@contextmanager
def watched(machine, wait):
    runner, host = Runner.model_validate({"gpu-wait": wait}), machine.host()
    with allot(demand_of("lab", runner, host), runner, host, 1, print) as allotment:
        yield WatchedDevice(allotment)


def while_waiting(monkeypatch, action):
    monkeypatch.setattr("time.sleep", lambda _seconds: action())


def test_a_healthy_gpu_is_never_waited_for_and_gives_no_warning(machine, monkeypatch):
    while_waiting(monkeypatch, pytest.fail)
    with watched(machine, "1m") as device:
        for _ in range(3):
            device.before_launch()
            device.after_round()
    assert device.warnings == []


def test_a_busy_gpu_is_waited_for(machine, monkeypatch):
    machine.set(0, "gpu_busy_percent", 97)
    while_waiting(monkeypatch, lambda: machine.set(0, "gpu_busy_percent", 0))
    with watched(machine, "1m") as device:
        assert device.warnings == []


def test_a_gpu_that_stays_busy_is_reported(machine):
    machine.set(0, "gpu_busy_percent", 97)
    machine.set(0, MEMORY, 40 * GIB)
    with watched(machine, "10ms") as device:
        [warning] = device.warnings
    assert "still busy after 0.01 s (97% busy, 40.0 GiB of memory in use)" in warning


def test_a_launch_waits_for_the_last_ones_memory(machine, monkeypatch):
    with watched(machine, "1m") as device:
        left = [0, 20 * GIB, 90 * GIB]
        machine.set(0, MEMORY, 180 * GIB)
        while_waiting(monkeypatch, lambda: machine.set(0, MEMORY, left.pop()))
        device.before_launch()
    assert (left, device.warnings) == ([], [])


def test_memory_that_is_never_released_is_waited_for_once(machine, monkeypatch):
    with watched(machine, "10ms") as device:
        machine.set(0, MEMORY, 180 * GIB)
        device.before_launch()
        while_waiting(monkeypatch, pytest.fail)
        device.before_launch()
    [warning] = device.warnings
    assert "still had 180.0 GiB of memory in use" in warning


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"hwmon/hwmon3/temp2_input": 98_000}, "98 °C, and throttles at 100 °C"),
        ({"hwmon/hwmon3/power1_cap": 500_000_000}, "power cap changed from 750 W to 500 W"),
        ({"power_dpm_force_performance_level": "low"}, "level changed from auto to low"),
        ({"gpu_busy_percent": 99, "pp_dpm_sclk": "0: 500Mhz *\n1: 2100Mhz"}, "500 of 2100 MHz"),
        ({"gpu_metrics": metrics(6, 2000, power=1200)}, "by its power cap for 30% of the time"),
        ({"gpu_metrics": metrics(8, 2000, power=900, heat=500)}, "by heat for 50% of the time"),
    ],
)
def test_trouble_in_the_rounds_is_one_warning(machine, changes, expected):
    with watched(machine, "1m") as device:
        for name, value in changes.items():
            machine.set(0, name, value)
        for _ in range(3):
            device.after_round()
    [warning] = device.warnings
    assert warning.startswith("The MI300X at 0000:01:00.0")
    assert expected in warning


@pytest.mark.parametrize("content", [b"", b"N/A", b"\x08\0\x01\x07", metrics(9, 5000, 5000)])
def test_sensors_that_cannot_be_understood_are_passed_over(machine, content):
    with watched(machine, "1m") as device:
        for name in (MEMORY, "gpu_busy_percent", "gpu_metrics", "hwmon/hwmon3/temp2_input"):
            machine.set(0, name, content)
        device.before_launch()
        device.after_round()
    assert device.warnings == []
