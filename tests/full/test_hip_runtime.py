"""The real HIP runtime, over a stand-in driver, says which GPUs a launch sees."""

import json
import subprocess
import sys

import pytest

from tests.support.fake_engine import FakeEngine
from tests.support.project import ROOT
from tests.support.standins import config
from tests.support.sysfs import FakeMachine

LIBRARY = ROOT / ".tools/hip/lib/libamdhip64.so"
CARDS = 4
# One row for each GPU, under its PCI address.
ASK = f"""\
import ctypes, json, os
hip, count, address = ctypes.CDLL("{LIBRARY}"), ctypes.c_int(), ctypes.create_string_buffer(64)
hip.hipGetDeviceCount(ctypes.byref(count))
seen = []
for index in range(count.value):
    hip.hipDeviceGetPCIBusId(address, 64, index)
    seen.append(address.value.decode()[5:7])
print(json.dumps([{{"name": " ".join(seen) or "none", "unit": "ms", "value": 1}}]), flush=True)
os._exit(0)
"""
NODES = "sys/class/kfd/kfd/topology/nodes"
GPU = {
    "cpu_cores_count": 0,
    "vendor_id": 0x1002,
    "wave_front_size": 64,
    "max_waves_per_simd": 8,
    "array_count": 32,
    "simd_arrays_per_engine": 1,
    "cu_per_simd_array": 10,
    "lds_size_in_kb": 64,
    "max_slots_scratch_cu": 32,
    "num_sdma_engines": 2,
    "num_cp_queues": 24,
    "max_engine_clk_fcompute": 2100,
    "capability": 0xAC77A280,
    "mem_banks_count": 1,
    "caches_count": 1,
    "io_links_count": 1,
}


def lines(**properties):
    return "\n".join(f"{name} {value}" for name, value in properties.items())


@pytest.fixture
def driver(tmp_path):
    """The command that asks HIP. The runtime reads more of sysfs than benchbot does."""
    machine = FakeMachine(*["MI300X"] * CARDS)
    machine.devices(*range(CARDS))
    machine.write("sys/module/amdgpu/initstate", "live")
    machine.write(f"{NODES}/../generation_id", 1)
    machine.write(f"{NODES}/../system_properties", lines(platform_oem=0, platform_id=0))
    cpu = {"cpu_cores_count": 2, "mem_banks_count": 1, "io_links_count": CARDS}
    for number in range(CARDS + 1):
        node, peers = f"{NODES}/{number}", [0] if number else range(1, CARDS + 1)
        known = (machine.sysfs.parent / node / "properties").read_text()
        machine.write(f"{node}/properties", known + lines(**GPU if number else cpu))
        machine.write(f"{node}/gpu_id", 1000 * number)
        memory = lines(
            heap_type=int(number > 0), size_in_bytes=16 << 30, width=64, mem_clk_max=1000
        )
        machine.write(f"{node}/mem_banks/0/properties", memory)
        machine.write(f"{node}/caches/0/properties", lines(level=1, size=32, type=9, sibling_map=1))
        for link, peer in enumerate(peers):
            route = lines(type=2, node_from=number, node_to=peer, weight=20, flags=1)
            machine.write(f"{node}/io_links/{link}/properties", route)
    library = tmp_path / "driver.so"
    source = ROOT / "tests/support/kfd_driver.c"
    # The driver's header includes one that Debian does not ship, and needs only types of it.
    (tmp_path / "drm").mkdir()
    (tmp_path / "drm/drm.h").write_text("#include <linux/types.h>")
    subprocess.run(["gcc", "-I", tmp_path, "-shared", "-fPIC", "-o", library, source], check=True)
    return f"LD_PRELOAD={library} MACHINE_SYSFS={machine.sysfs} {sys.executable} -IS ask.py"


def seen_by_a_launch(project, driver, runner, env=None):
    once = {"max": 1, "warmup": 0}
    project.commit({"ask.py": ASK}, config({"b": driver}, runners={"lab": runner}, rounds=once))
    project.commit()
    outcome = project.run(env=env)
    assert outcome.report["failures"] == []
    (name,) = outcome.rows
    return name, json.loads((outcome.folder / "runs/head.json").read_text())["machine"]["gpus"]


@pytest.mark.parametrize(
    ("runner", "inherited", "addresses"),
    [
        ({"gpus": [2]}, {}, "03"),
        ({"gpus": [3, 1]}, {}, "04 02"),
        ({"gpus": 1}, {"ROCR_VISIBLE_DEVICES": "2,3", "HIP_VISIBLE_DEVICES": "1"}, "04"),
        ({"gpus": 1}, {"CUDA_VISIBLE_DEVICES": "1"}, "02"),
    ],
)
def test_a_launch_sees_the_gpus_that_were_taken(project, driver, runner, inherited, addresses):
    seen = seen_by_a_launch(project, driver, runner, inherited)
    assert seen == (addresses, len(addresses.split()))


def test_so_does_one_in_a_rootless_container(project, driver, tmp_path, monkeypatch):
    FakeEngine(tmp_path / "engine", monkeypatch, "rootless podman")
    runner = {"gpus": [2], "image": "rocm/dev:7", "engine": "podman"}
    assert seen_by_a_launch(project, driver, runner) == ("03", 1)


@pytest.mark.parametrize(
    "inherited",
    [
        {"HIP_VISIBLE_DEVICES": ""},
        {"CUDA_VISIBLE_DEVICES": ""},
        {"ROCR_VISIBLE_DEVICES": ""},
        {"HIP_VISIBLE_DEVICES": "", "CUDA_VISIBLE_DEVICES": "1"},
        {"HIP_VISIBLE_DEVICES": "2", "CUDA_VISIBLE_DEVICES": ""},
    ],
)
def test_benchbot_reads_inherited_variables_as_the_runtime_does(project, driver, inherited):
    project.write({"ask.py": ASK})
    alone = subprocess.check_output(driver, shell=True, cwd=project.path, env=inherited)
    expected = json.loads(alone)[0]["name"]
    assert seen_by_a_launch(project, driver, {}, inherited) == (expected, int(expected != "none"))
