"""NVIDIA's runners, through the real nvidia-ml-py over a stand-in for the driver's library."""

import fcntl
import json
import os
import shutil
import subprocess
import sys

import pytest

from bot.results import Machine
from tests.support import kernels
from tests.support.fake_engine import FakeEngine, values_of
from tests.support.nvml import GIB, NvidiaCards, build_library, uuid
from tests.support.standins import RUN, config, costs, launches

ONCE = {"min": 1, "max": 1, "warmup": 0}


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    if not shutil.which("cc") and not os.environ.get("CI"):
        pytest.skip("needs a C compiler")
    return build_library(tmp_path_factory.mktemp("nvml"))


@pytest.fixture
def cards(library):
    return NvidiaCards(library)


@pytest.fixture
def measure(project, cards, tmp_path):
    """Run one benchmark on a runner with these keys. Gives the outcome and a launch's variables."""

    def measure(runner, first="true", env=None, **top):
        journal = tmp_path / "journal"
        journal.write_text("")
        benchmarks = {"b": f"{first}; {RUN} {journal}"}
        project.commit(costs(a=1), config(benchmarks, runners={"lab": runner}, rounds=ONCE, **top))
        project.commit()
        outcome = project.run(env=cards.env | (env or {}))
        return outcome, next((each["env"] for each in launches(journal)), None)

    return measure


def test_doctor_lists_the_cards_and_slices_of_both_vendors(project, cards):
    cards.machine.add("MI300X")
    cards.add("H100")
    cards.add("A100", slices=["1g.5gb", None, "3g.20gb"])
    project.commit(costs(a=1), config({"b": RUN}))
    gpus = json.loads(project.benchbot("doctor", "--json", env=cards.env).stdout)["gpus"]
    assert [(each["vendor"], each["model"], each["arch"], each["partition"]) for each in gpus] == [
        ("amd", "MI300X", "gfx942", gpus[0]["partition"]),
        ("nvidia", "H100 80GB HBM3", "sm_90", None),
        ("nvidia", "A100-SXM4-40GB", "sm_80", "MIG 1g.5gb"),
        ("nvidia", "A100-SXM4-40GB", "sm_80", "MIG 3g.20gb"),
    ]


def test_a_job_takes_an_idle_card_of_the_largest_model_that_no_job_holds(cards, measure):
    for model in "T400", "H100", "H100", "H100", "H100":
        cards.add(model)
    cards.set(2, used=30 * GIB)
    cards.set(3, processes=1)
    held = os.open(cards.machine.sysfs / "bus/pci/devices/0000:b1:00.0", os.O_RDONLY)
    fcntl.flock(held, fcntl.LOCK_EX)
    budgets = [
        {"gpu": gpu, "row": "a", "max": limit}
        for gpu, limit in [("H100", "0.5 ms"), ("A100", "0.1 ms")]
    ]
    budgets.append({"gpu": "sm_90", "metric": "time", "max": "2 ms"})
    outcome, env = measure({"gpus": 1}, budgets=budgets)
    os.close(held)
    assert (env["CUDA_VISIBLE_DEVICES"], env["BENCHBOT_GPU_ARCH"]) == (uuid(4), "sm_90")
    assert "ROCR_VISIBLE_DEVICES" not in env
    assert "H100 80GB HBM3" in outcome.comment
    assert "580.65.06" in (outcome.folder / "runs/head.json").read_text()
    assert (outcome.status, outcome.report["warnings"]) == (1, [])
    assert [each["passed"] for each in outcome.report["budgets"]] == [False, True]


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("H100-80C", "H100"),
        ("H100L-94C", "H100"),
        ("GRID A100D-80C", "A100"),
        ("A100-SXM4-40GB", "A100"),
        ("H20-3e", "H20"),
        ("L40S-48Q", "L40S"),
        ("Tesla V100S-PCIE-32GB", "V100S"),
    ],
)
def test_a_build_or_virtual_gpu_goes_by_its_model_too(name, model):
    assert Machine(gpu=name).gpu_names == [name, model]


@pytest.mark.parametrize(("name", "passed"), [("H100-80C", False), ("H100 PCIe", True)])
def test_a_card_is_held_to_the_budget_of_its_build_or_else_its_model(cards, measure, name, passed):
    cards.add("H100")
    cards.set(0, name=f"NVIDIA {name}")
    limits = {"H100": "0.5 ms", "H100 PCIe": "5 ms"}
    budgets = [{"gpu": gpu, "row": "a", "max": limit} for gpu, limit in limits.items()]
    outcome, _ = measure({"gpus": 1}, budgets=budgets)
    assert [each["passed"] for each in outcome.report["budgets"]] == [passed]


@pytest.mark.parametrize(
    ("partition", "applies"), [("3g.20gb", True), ("MIG 3g.20gb", True), ("1g.5gb", False)]
)
def test_a_slice_is_held_to_the_budget_of_its_profile(cards, measure, partition, applies):
    cards.add("A100", slices=["3g.20gb"])
    outcome, _ = measure({}, budgets=[{"partition": partition, "row": "a", "max": "0.5 ms"}])
    assert outcome.status == int(applies)


def test_only_what_was_handed_down_is_used(cards, measure):
    cards.add("H100")
    cards.add("A100", slices=["3g.20gb", "3g.20gb"])
    _, env = measure({"gpus": 1}, env={"CUDA_VISIBLE_DEVICES": "MIG-1-1"})
    assert (env["CUDA_VISIBLE_DEVICES"], env["BENCHBOT_GPU_ARCH"]) == ("MIG-1-1", "sm_80")


@pytest.mark.parametrize(
    ("fault", "cure"),
    [
        (lambda cards: cards.set_driver(error=18), "nvidia-smi"),
        (lambda cards: cards.set(0, error=15), "card 0 does not answer"),
        (lambda cards: cards.set(0, mig=1), "MIG on, and no slice"),
    ],
)
def test_a_card_that_cannot_be_used_is_not_blamed_on_amdgpu(cards, measure, fault, cure):
    cards.add("H100")
    fault(cards)
    outcome, _ = measure({"gpus": 1})
    assert outcome.status == 2
    assert cure in outcome.done.stderr
    assert "amdgpu" not in outcome.done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(("gpus", "env"), [([1], {}), (1, {"CUDA_VISIBLE_DEVICES": "0,1"})])
def test_a_card_that_is_lost_keeps_its_number(cards, measure, gpus, env):
    for _ in range(3):
        cards.add("H100")
    cards.set(0, error=15)
    cards.set(1, processes=1)  # so that card 2 would be preferred
    _, given = measure({"gpus": gpus, "gpu-wait": 0}, env=env)
    assert given["CUDA_VISIBLE_DEVICES"] == uuid(1)


@pytest.mark.slow
def test_what_casts_doubt_on_the_numbers_is_told(cards, measure):
    cards.add("H100")
    cards.set(0, busy=99, clock=400, heat=86, reasons=0x40)
    capped = f"case $PWD in */head/*) echo 9000000000 >{cards.file(0, 'capped_ns')};; esac"
    outcome, _ = measure({"gpu-wait": 0}, f"{capped}; sleep 0.3")
    told = "\n".join(outcome.report["warnings"])
    for words in "99% busy", "86 °C", "400 of 1980 MHz", "by heat", "0% of base's time and 100%":
        assert words in told


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "flag", "values"),
    [
        ("docker", "--gpus", [f'"device={uuid(0)},{uuid(1)}"']),
        ("rootless podman", "--device", [f"nvidia.com/gpu={uuid(n)}" for n in (0, 1)]),
    ],
)
def test_the_flags_of_each_engine(cards, measure, tmp_path, monkeypatch, kind, flag, values):
    cards.add("H100")
    cards.add("H100")
    engine = FakeEngine(tmp_path / "engine", monkeypatch, kind)
    engine.set_image_env(cards.env)
    outcome, env = measure({"image": "nvidia/cuda:13", "engine": kind.split()[-1], "gpus": 1})
    assert (outcome.status, env["CUDA_VISIBLE_DEVICES"]) == (0, uuid(0))
    assert [values_of(flag, call) for call in engine.calls("run")] == [values, values]
    assert "/dev/kfd" not in str(engine.calls("run"))


@pytest.mark.slow
def test_one_comment_shows_a_runner_of_each_vendor(hub, plan, cards):
    cards.machine.add("MI300X")
    cards.add("H100")
    runners = {"rocm": {"gpus": 1}, "cuda": {"gpus": 1, "vendor": "NVIDIA"}}
    suites = {"gemm": kernels.suite("gemm", runners=list(runners))}
    hub.commit_to_main({}, kernels.config(runners=runners, suites=suites))
    pull = hub.open_pull(kernels.SLOW_GEMM)
    run = plan(hub.changed(pull))
    for entry in run.matrix:
        inputs = run.environment(plan=run.planned.outputs["plan"], job=entry["job"])
        done = hub.project.benchbot("action", "run", env=inputs | cards.env)
        assert done.returncode == 0, done.stderr
    run.report()
    [comment] = hub.said(pull)
    for words in "MI300X", "H100 80GB HBM3":
        assert words in comment


def test_a_machine_without_the_driver_does_not_import_its_library():
    look = "import os, sys, bot.devices as d; d.Host.from_env(os.environ).gpus; print(*sys.modules)"
    assert "pynvml" not in subprocess.check_output([sys.executable, "-c", look], text=True).split()


@pytest.mark.parametrize(
    ("runner", "chosen", "cards_given"),
    [({}, "0", [0]), ({}, "2,1", [2, 1]), ({"gpus": 1}, "0,2", [2])],
)
def test_the_cards_that_a_runners_env_names_are_those_held_and_recorded(
    cards, measure, runner, chosen, cards_given
):
    models = "A100", "H100", "H100"
    for model in models:
        cards.add(model)
    outcome, env = measure(runner | {"env": {"CUDA_VISIBLE_DEVICES": chosen}})
    assert env["CUDA_VISIBLE_DEVICES"] == ",".join(map(uuid, cards_given))
    assert models[cards_given[0]] in outcome.comment
