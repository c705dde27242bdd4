import json

import pytest

from tests.support.fake_engine import FakeEngine, values_of
from tests.support.project import Project
from tests.support.sysfs import FakeMachine


def doctor(project, *args):
    done = project.benchbot("doctor", "--json", *args)
    return done.returncode, json.loads(done.stdout)


def test_a_ready_machine(project, monkeypatch):
    machine = FakeMachine("MI325X").add("MI300X", 8)
    monkeypatch.setenv("ROCM_PATH", str(machine.write("rocm/.info/version", "7.0.2").parents[1]))
    status, found = doctor(project)
    assert (status, found["version"], found["problems"], found["rocm"]) == (0, 1, [], "7.0.2")
    gpus = [(g["model"], g["arch"], g["partition"], g["compute_units"]) for g in found["gpus"]]
    assert gpus == [("MI325X", "gfx942", "SPX", 304), *[("MI300X", "gfx942", "CPX", 38)] * 8]
    assert "GPU 8   MI300X (gfx942), CPX, 38 CUs" in project.benchbot("doctor").stdout


@pytest.mark.parametrize(
    ("runner", "status", "fatal"),
    [({}, 0, [False]), ({"gpus": 1}, 2, [True]), ({"gpus": 0}, 0, [])],
)
def test_no_gpu_is_fatal_only_where_one_is_needed(project, runner, status, fatal):
    project.write(config={"runners": {"this": runner, "other": {"gpus": 8}}})
    code, found = doctor(project, "--runner", "this")
    assert (code, found["gpus"]) == (status, [])
    assert [problem["fatal"] for problem in found["problems"]] == fatal
    assert all("load the amdgpu driver" in problem["message"] for problem in found["problems"])


def test_every_problem_has_its_cure(project, tmp_path, monkeypatch):
    machine = FakeMachine("MI210")
    machine.set(0, "gpu_busy_percent", 80)
    machine.set(0, "power_dpm_force_performance_level", "low")
    machine.write("proc/sys/kernel/numa_balancing", 1)
    engine = FakeEngine(tmp_path / "engine", monkeypatch)
    engine.instead_of("info", "echo permission denied >&2; exit 1")
    runner = {"image": "rocm", "mounts": [str(tmp_path / "absent")], "pin-cpus": True}
    project.write(config={"runners": {"lab": runner, "bare": {"gpus": 0, "options": "--ipc=host"}}})
    status, found = doctor(project)
    cures = [
        *("amd-smi process", "--perf-level auto", "numa_balancing=0", "remove the key"),
        *("correct `mounts`", "permission denied\nStart the engine", "remove `options`"),
    ]
    assert status == 2
    for problem, cure in zip(found["problems"], cures, strict=True):
        assert cure in problem["message"]


@pytest.mark.parametrize(
    ("kind", "mode", "count"),
    [("rootless docker", 0o660, 1), ("rootless docker", 0o666, 0), ("rootless podman", 0o660, 0)],
)
def test_rootless_docker_cannot_rely_on_a_group(project, tmp_path, monkeypatch, kind, mode, count):
    for node in FakeMachine("MI210").devices(0):
        node.chmod(mode)
    rocminfo = FakeEngine(tmp_path / "engine", monkeypatch, kind, "docker").folder / "rocminfo"
    rocminfo.write_text("#!/bin/sh\necho gfx90a")
    rocminfo.chmod(0o755)
    project.write(config={"runners": {"lab": {"image": "rocm"}}})
    problems = doctor(project)[1]["problems"]
    assert ["drops the group" in problem["message"] for problem in problems] == [True] * count


@pytest.fixture
def contained(project, tmp_path, monkeypatch):
    """Sets up a runner with an image, whose rocminfo is this script."""

    def set_up(kind="docker", rocminfo="echo Name: gfx90a"):
        engine = FakeEngine(tmp_path / "engine", monkeypatch, kind, "docker")
        Project(engine.folder).write({"rocminfo": f"#!/bin/sh\n{rocminfo}\n"})
        project.write(config={"runners": {"lab": {"image": "rocm", "gpus": [1]}}})
        return engine, FakeMachine("MI210", "MI210").devices(0, 1)

    return set_up


def test_the_gpu_is_opened_in_the_runners_container(project, contained):
    engine, _ = contained(rocminfo='[ "$ROCR_VISIBLE_DEVICES" = 0 ] && echo Name: gfx90a')
    done = project.benchbot("doctor")
    assert done.returncode == 0, done.stdout
    assert "The container of lab starts, and opens /dev/dri/renderD129" in done.stdout
    [call] = engine.calls("run")
    assert values_of("--device", call) == ["/dev/kfd", "/dev/dri/renderD129"]
    assert "no-new-privileges" in call


def fatal_problem(project):
    status, found = doctor(project)
    [problem] = found["problems"]
    assert (status, problem["fatal"], found["containers"]) == (2, True, {})
    return problem["message"]


def test_a_node_that_cannot_be_opened_under_selinux(project, contained):
    _, (kfd, *_) = contained("selinux docker")
    kfd.unlink()
    kfd.mkdir()
    message = fatal_problem(project)
    assert "/dev/kfd cannot be opened" in message
    assert "setsebool -P container_use_devices on" in message


def test_a_runtime_that_does_not_start(project, contained):
    contained(rocminfo="echo HSA_STATUS_ERROR_OUT_OF_RESOURCES; exit 8")
    assert "no GPU (HSA_STATUS_ERROR_OUT_OF_RESOURCES)" in fatal_problem(project)


def test_docker_from_a_snap(project, contained):
    engine, _ = contained("snap docker")
    assert "Docker from a snap" in fatal_problem(project)
    assert not engine.calls("build")
