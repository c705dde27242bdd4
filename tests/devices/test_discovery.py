from dataclasses import replace

import pytest

from bot.devices.amd.chips import arch_name
from bot.devices.amd.vendor import ISOLATION_SETTINGS, RENDER_DEVICES
from bot.errors import InputError
from bot.results import Machine
from tests.support.sysfs import FakeMachine, pool_of


def allotted(host, **keys):
    with pool_of(host, **keys) as pool:
        return pool.take(1)


def minor(gpu):
    return int(gpu.render_node.removeprefix("/dev/dri/renderD"))


@pytest.mark.parametrize("model", ["MI210", "MI250", "MI250X", "MI300X", "MI325X", "RX 7900 XTX"])
def test_models_are_told_apart(model):
    assert [gpu.model for gpu in FakeMachine(model).host().gpus] == [model]


@pytest.mark.parametrize(("number", "name"), [(90010, "gfx90a"), (120001, "gfx1201")])
def test_gfx_targets(number, name):
    assert arch_name(number) == name


@pytest.mark.parametrize(("parts", "mode"), [(1, "SPX"), (2, "DPX"), (4, "QPX"), (8, "CPX")])
@pytest.mark.parametrize("own_ids", [False, True])
def test_partitions_are_gpus_of_one_card(parts, mode, own_ids):
    gpus = FakeMachine().add("MI300X", parts, own_ids=own_ids).host().gpus
    assert [(gpu.partition, gpu.compute_units) for gpu in gpus] == [(mode, 304 // parts)] * parts
    assert len({gpu.card for gpu in gpus}) == 1


@pytest.mark.parametrize("folder", ["class/drm/renderD136/device", "bus/pci/devices/0000:02:00.0"])
def test_a_pod_with_only_a_later_partition_has_the_whole_cards_lock_and_sensors(folder):
    machine = FakeMachine().add("MI300X", 8, own_ids=True).add("MI300X", 8, own_ids=True)
    machine.write(f"sys/{folder}/current_memory_partition", "NPS4")
    card = machine.host().gpus[8].card
    machine.hide(*range(13), 14, 15)
    (gpu,) = machine.host().gpus
    assert (minor(gpu), gpu.partition, gpu.card) == (141, "CPX/NPS4", card)


def test_cards_that_a_virtual_machine_puts_into_one_slot_are_not_partitions():
    machine = FakeMachine().add("MI210", 2)
    for function in 0, 1:
        machine.write(f"sys/bus/pci/devices/0000:01:00.{function}/drm/renderD{128 + function}", "")
    assert [gpu.card.address for gpu in machine.host().gpus] == ["0000:01:00.0", "0000:01:00.1"]


def test_nodes_are_in_numeric_order_and_unreadable_ones_are_skipped():
    machine = FakeMachine().add("MI300X", 8).add("MI300X", 8)
    (machine.sysfs / "class/kfd/kfd/topology/nodes/2/properties").unlink()
    assert [minor(gpu) for gpu in machine.host().gpus] == [128, *range(130, 144)]


def test_the_machine_is_recorded():
    machine = FakeMachine("MI325X")
    machine.set(0, "current_memory_partition", "NPS4")
    machine.set(0, "power_dpm_force_performance_level", "high")
    machine.write("sys/module/amdgpu/version", "6.14.14")
    machine.write("opt/rocm/.info/version", "7.0.2-56")
    found = allotted(machine.host()).machine
    assert (found.gpu, found.arch, found.gpus, found.partition) == (
        "MI325X",
        "gfx942",
        1,
        "SPX/NPS4",
    )
    assert (found.driver, found.rocm) == ("6.14.14", "7.0.2")
    stored = replace(found, performance_level="auto")
    assert stored.differences(found) == ["performance level auto → high"]
    assert replace(found, performance_level=None).differences(found) == []


@pytest.mark.parametrize(
    ("keys", "env", "expected"),
    [
        ({}, {}, "1"),
        ({"gpus": 2}, {}, "1,2"),
        ({"gpus": [3, 1]}, {}, "3,1"),
        ({"gpus": 0}, {}, None),
        ({}, {"ROCR_VISIBLE_DEVICES": "3"}, "3"),
        ({"gpus": 2}, {"ROCR_VISIBLE_DEVICES": "3, 2"}, "3,2"),
        ({}, {"ROCR_VISIBLE_DEVICES": "GPU-00000000000000A3"}, "2"),
        ({}, {"ROCR_VISIBLE_DEVICES": "GPU-00000000000000A"}, "1"),
        ({}, {"ROCR_VISIBLE_DEVICES": ""}, None),
        ({}, {"HIP_VISIBLE_DEVICES": ""}, None),
        ({}, {"CUDA_VISIBLE_DEVICES": ""}, None),
        ({"launcher": "numactl -N 0"}, {}, "1"),
        ({"launcher": "mpirun -n 2", "gpus": 2}, {}, "1,2"),
    ],
)
def test_which_gpus_are_taken(keys, env, expected):
    host = FakeMachine("integrated", "MI210", "MI210", "MI210").host(**env)
    assert allotted(host, **keys).env.get("ROCR_VISIBLE_DEVICES") == expected


def test_hip_indices_count_within_the_runtimes():
    host = FakeMachine(*["MI210"] * 4).host(ROCR_VISIBLE_DEVICES="2,3", HIP_VISIBLE_DEVICES="1")
    assert allotted(host).env == {"ROCR_VISIBLE_DEVICES": "3", "HIP_VISIBLE_DEVICES": "0"}


def test_hips_variable_is_always_beside_the_runtimes():
    env = allotted(FakeMachine(*["MI210"] * 4).host(), gpus=[3, 1]).env
    assert env == {"ROCR_VISIBLE_DEVICES": "3,1", "HIP_VISIBLE_DEVICES": "0,1"}


def test_numbering_restarts_where_only_some_nodes_are_passed():
    machine = FakeMachine(*["MI210"] * 3)
    machine.devices(2)
    allotment = allotted(machine.host())
    assert (minor(allotment.gpus[0]), allotment.env) == (
        130,
        {"ROCR_VISIBLE_DEVICES": "0", "HIP_VISIBLE_DEVICES": "0"},
    )


@pytest.mark.parametrize("nodes", [(), (0, 1, 2)])
def test_a_pods_render_devices_are_honoured(nodes):
    machine = FakeMachine(*["MI210"] * 3)
    machine.devices(*nodes)
    machine.write(RENDER_DEVICES[1:], "--device /dev/dri/renderD129")
    assert minor(allotted(machine.host(), image="rocm").gpus[0]) == 129
    with pytest.raises(InputError, match="gha-render-devices"):
        allotted(machine.host(), image="rocm", gpus=2)


@pytest.mark.parametrize(
    ("pci_id", "model", "arch"),
    [("0x74a1", "MI300X", "gfx942"), ("0x740c", "1002:740c", "gfx90a"), ("", "1002:0000", None)],
)
def test_a_pod_that_cannot_read_the_topology_goes_by_its_list(pci_id, model, arch):
    machine = FakeMachine().add("MI300X", 8)
    machine.hide(*range(8))
    machine.devices()
    machine.set(0, "device", pci_id)
    with pytest.raises(InputError, match=r"are hidden .* sidecar.*gha-render-devices"):
        allotted(machine.host(), image="rocm", gpus=1)
    machine.write(RENDER_DEVICES[1:], "--device /dev/dri/renderD131")
    found = allotted(machine.host(), image="rocm", gpus=1)
    assert [minor(gpu) for gpu in found.gpus] == [131]
    assert (found.machine.gpu, found.machine.arch, found.machine.compute_units) == (
        model,
        arch,
        None,
    )


def test_a_pods_isolation_settings_are_honoured():
    machine = FakeMachine(*["MI210"] * 3)
    machine.write(ISOLATION_SETTINGS[1:], "# this pod's\nROCR_VISIBLE_DEVICES=2")
    assert minor(allotted(machine.host()).gpus[0]) == 130


@pytest.mark.parametrize(
    ("models", "gpus", "env", "cause"),
    [
        ([], 1, {}, "needs a GPU, but no AMD GPU .* load the amdgpu driver"),
        (["MI210", "MI300X"], 2, {}, r"2 GPUs of one model, but .* 0 \(MI210\), 1 \(MI300X\)"),
        (["MI210"], [6], {}, "needs GPU 6, but"),
        (["MI210"] * 2, [0], {"ROCR_VISIBLE_DEVICES": "1"}, "with ROCR_VISIBLE_DEVICES=1"),
        (["MI210"], 1, {"ROCR_VISIBLE_DEVICES": "-1"}, "may use none"),
        (["MI210"], 1, {"ROCR_VISIBLE_DEVICES": ""}, "may use none"),
    ],
)
def test_a_shortage_names_its_cause(models, gpus, env, cause):
    with pytest.raises(InputError, match=cause):
        allotted(FakeMachine(*models).host(**env), gpus=gpus)


def test_a_container_that_was_given_no_devices_says_how_to_pass_them():
    machine = FakeMachine("MI210")
    machine.devices()
    with pytest.raises(InputError, match="--device /dev/kfd"):
        allotted(machine.host(), gpus=1)
    machine.devices(0)[0].unlink()
    with pytest.raises(InputError, match="cannot open /dev/kfd"):
        allotted(machine.host(), gpus=1)


@pytest.mark.parametrize("keys", [{}, {"gpus": 8, "launcher": "srun --gpus=8"}])
def test_no_gpu_is_demanded_by_default_or_behind_a_launcher(keys):
    allotment = allotted(FakeMachine().host(), **keys)
    assert (allotment.machine.gpus, allotment.env) == (0, {})


@pytest.mark.parametrize(
    "keys", [{"launcher": "./submit"}, {"gpus": 1, "launcher": "timeout 1h /usr/bin/srun -G1"}]
)
def test_the_login_nodes_gpu_is_not_the_launchers(keys):
    allotment = allotted(FakeMachine("MI210").host(), **keys)
    assert (allotment.machine, allotment.env) == (Machine(), {})


def test_cpus_are_pinned_near_the_gpu_on_request(monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _pid: set(range(34)), raising=False)
    machine = FakeMachine("MI210")
    machine.set(0, "local_cpulist", "0-2,7,32-47")
    assert allotted(machine.host()).cpus is None
    assert allotted(machine.host(), pin_cpus=True).cpus == {0, 1, 2, 7, 32, 33}
