import json
import os
import signal
import subprocess
import time

import pytest

from bot.codec import encode
from bot.config import Runner, parse_config
from bot.errors import InputError
from bot.measure.container import Access, run_arguments, volumes
from bot.measure.container_engine import Engine
from bot.measure.container_image import context_files, ensure_image, image_tag
from bot.results import BenchmarkRun, Machine, Measurement, Run, Series
from bot.rocm.host import RENDER_DEVICES
from tests.support.fake_engine import FakeEngine, values_of
from tests.support.project import BENCHBOT
from tests.support.sysfs import FakeMachine

ROW = json.dumps([{"name": "gemm", "unit": "ms", "value": 1}])
VISIBLE = "$ROCR_VISIBLE_DEVICES/$HIP_VISIBLE_DEVICES"


@pytest.fixture
def engine(tmp_path, monkeypatch):
    return FakeEngine(tmp_path / "engine", monkeypatch)


def commit(project, runner=(), **commands):
    benchmarks = {name: {"run": run} for name, run in (commands or {"b": f"echo '{ROW}'"}).items()}
    runners = {"lab": {"image": "rocm/dev:7", **dict(runner)}}
    project.commit(config={"runners": runners, "suites": {"s": {"benchmarks": benchmarks}}})
    return project.commit()


@pytest.mark.parametrize(
    ("kind", "name", "identity"),
    [
        ("docker", "docker", "--user 1001:121 --group-add 44 --group-add 992"),
        ("podman", "podman", "--user 1001:121 --group-add 44 --group-add 992"),
        ("rootless docker", "docker", "--user 0:0"),
        ("rootless podman", "podman", "--user 1001:121 --userns=keep-id --group-add keep-groups"),
        ("rootless podman", "docker", "--user 1001:121 --userns=keep-id --group-add keep-groups"),
    ],
)
def test_the_exact_arguments(kind, name, identity, tmp_path, monkeypatch):
    FakeEngine(tmp_path / "engine", monkeypatch, kind, name)
    monkeypatch.setattr(os, "getuid", lambda: 1001)
    monkeypatch.setattr(os, "getgid", lambda: 121)
    runner = Runner(mounts=["/usr:/models:ro"], options=["--ipc=host", "--ulimit memlock=-1"])
    access = Access(["/work"], ["/dev/kfd", "/dev/dri/renderD130"], [44, 992])
    expected = (
        f"--rm --init --security-opt no-new-privileges {identity} "
        "--device /dev/kfd --device /dev/dri/renderD130 "
        "--volume /work:/work --volume /usr:/models:ro --env HOME=/tmp --env USER=benchbot "
        "--ipc=host --ulimit memlock=-1"
    )
    assert run_arguments(Engine.find(name), runner, access) == expected.split()


@pytest.mark.parametrize("name", ["docker", "podman"])
def test_under_selinux_only_benchbots_own_folders_are_labelled(name, tmp_path, monkeypatch):
    FakeEngine(tmp_path / "engine", monkeypatch, f"selinux {name}")
    arguments = run_arguments(
        Engine.find(name), Runner(mounts=["/usr"]), Access(["/a"], [], [], ["/b"])
    )
    assert values_of("--volume", arguments) == ["/a:/a:z", "/b:/b:ro,z", "/usr:/usr"]


def test_mounts(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    found = volumes(Runner(mounts=["/usr", "/usr:ro", "~:/cache", "$HOME:/cache:ro,z"]))
    assert found == ["/usr:/usr", "/usr:/usr:ro", f"{tmp_path}:/cache", f"{tmp_path}:/cache:ro,z"]
    with pytest.raises(InputError, match="absent is not on this machine"):
        volumes(Runner(mounts=["~/absent"]))


@pytest.mark.parametrize(
    "entry",
    ["image: --privileged", "mounts: models", 'options: "\'a"', "gpus: [1, 1]", "engine: lxc"],
)
def test_a_bad_runner_is_refused_with_its_line(entry):
    with pytest.raises(InputError, match=r"^c.yml:2: runners.lab"):
        parse_config(f"runners:\n  lab: {{{entry}}}".encode(), "c.yml")


def test_no_engine(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match=r"needs docker or podman .* --in-place"):
        Engine.find(None)


def test_an_image_is_built_once_for_each_content(engine, tmp_path):
    tags = [ensure_image(Engine("docker"), base, tmp_path / "log", print) for base in "aab"]
    assert tags[0] == tags[1] != tags[2]
    assert [values_of("--build-arg", c) for c in engine.calls("build")] == [["BASE=a"], ["BASE=b"]]
    files = context_files()
    assert {"Dockerfile", "bot/__main__.py", "requirements/full.txt"} <= files.keys()
    assert image_tag(files, "a") != image_tag({**files, "bot/git.py": b""}, "a")


def test_a_short_name_that_podman_refuses_is_taken_from_docker_hub(engine, tmp_path):
    refusal = "short-name resolution enforced but cannot prompt without a TTY"
    engine.instead_of("build", f'case "$2" in *=docker.io/*) ;; *) echo {refusal}; exit 125;; esac')
    ensure_image(Engine("docker"), "rocm/pytorch", tmp_path / "log", print)
    bases = [values_of("--build-arg", call)[0] for call in engine.calls("build")]
    assert bases == ["BASE=rocm/pytorch", "BASE=docker.io/rocm/pytorch"]


def test_a_failed_build_shows_its_end(engine, tmp_path):
    engine.instead_of("build", "echo manifest unknown; exit 1")
    with pytest.raises(InputError, match="could not be built on a: manifest unknown"):
        ensure_image(Engine("docker"), "a", tmp_path / "log", print)


def test_the_container_gets_only_its_gpus_and_no_token(engine, project):
    machine = FakeMachine(*["MI300X"] * 4)
    nodes = machine.devices(0, 1, 2, 3)
    group = os.getgid() or 992
    for node in nodes:
        os.chown(node, -1, group)
    commit(project, {"gpus": [3, 1]}, b=f"""test "{VISIBLE}$KEY" = 1,0/0,1; echo '{ROW}'""")
    outcome = project.run(env={"KEY": "secret", "GITHUB_TOKEN": "secret"})
    assert outcome.verdicts == {"gemm": "unchanged"}
    assert "2 × MI300X" in outcome.comment
    [call] = engine.calls("run")
    assert values_of("--device", call) == ["/dev/kfd", "/dev/dri/renderD129", "/dev/dri/renderD131"]
    assert values_of("--group-add", call) == [str(group)]
    assert not any("secret" in word or str(project.path) in word for word in call)
    assert engine.calls("rm") == [["rm", "--force", *values_of("--name", call)]]


def test_a_rootless_container_gets_every_node_and_is_told_which(tmp_path, monkeypatch, project):
    engine = FakeEngine(tmp_path / "engine", monkeypatch, "rootless podman")
    FakeMachine(*["MI300X"] * 3).devices(0, 1, 2)
    commit(project, {"gpus": [2], "engine": "podman"}, b=f"test {VISIBLE} = 2/0; echo '{ROW}'")
    assert project.run().verdicts == {"gemm": "unchanged"}
    assert len(values_of("--device", engine.calls("run")[0])) == 4


def test_a_sidecar_is_asked_for_the_groups_of_its_nodes(engine, project):
    machine = FakeMachine("MI300X", "MI300X")
    machine.hide(0, 1)
    machine.devices()
    machine.write(RENDER_DEVICES[1:], "--device /dev/dri/renderD129")
    engine.instead_of("run", 'case "$2" in *"--entrypoint stat"*) echo 0; echo 110;; esac')
    commit(project, {"gpus": 1})
    project.run()
    _, call = engine.calls("run")
    assert values_of("--device", call) == ["/dev/kfd", "/dev/dri/renderD129"]
    assert values_of("--group-add", call) == ["110"]


def test_cancelling_keeps_what_was_measured_and_removes_the_container(engine, project, tmp_path):
    started, output = tmp_path / "started", tmp_path / "out"
    commit(project, first=f"echo '{ROW}'", second=f"touch {started}; sleep 600")
    command = [*BENCHBOT, "run", "--base", "HEAD~1", "--head", "HEAD", "--output", output]
    with subprocess.Popen(command, cwd=project.path) as run:
        while not started.exists():
            assert run.poll() is None
            time.sleep(0.05)
        run.send_signal(signal.SIGINT)
    report = json.loads((output / "report.json").read_text())
    assert [row["verdict"] for row in report["rows"]] == ["unchanged"]
    assert "interrupted" in report["failures"][0]["reason"]
    assert engine.calls("rm")[0][-1] == engine.calls("stop")[0][-1]


def test_what_the_container_prints_is_no_workflow_command(engine, project):
    lines = "::error::a", "x ##[error]b", r"benchbot-say c\r::add-mask::d ##[error]e"
    engine.instead_of("run", "".join(f"printf '{line}\\n'\n" for line in lines) + "exit 3")
    commit(project)
    done = project.run().done
    assert done.returncode == 2
    assert "status 3 and no result" in done.stderr
    printed = (done.stdout + done.stderr).splitlines()
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in printed)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("ln -s order.json", "not a plain file"),
        ("mkfifo", "not a plain file"),
        ("echo {} >", "not a valid"),
    ],
)
def test_a_bad_result_is_refused(engine, project, script, cause):
    engine.instead_of("run", f'cd "$(dirname "$1")" && {script} measurement.json')
    commit(project)
    done = project.run().done
    assert done.returncode == 2
    assert cause in done.stderr


def test_the_host_states_what_it_knows_and_keeps_no_link(engine, project, tmp_path):
    FakeMachine("MI300X")
    rows = [Series("gemm", "time", "s", "lower", [1.0])]
    benchmarks = [BenchmarkRun(suite, "b", rows=rows) for suite in ("s", "not-asked-for")]
    told = Run("other", benchmarks, commit="f" * 40, machine=Machine(gpu="MI100", rocm="7.1"))
    (tmp_path / "told").write_bytes(encode(Measurement(told)))
    link = tmp_path / "out-0/logs/link"
    script = f'cp {tmp_path}/told "$(dirname "$1")/measurement.json"; ln -s {tmp_path}/told {link}'
    engine.instead_of("run", script + f" && touch {tmp_path}/linked")
    head = commit(project)
    outcome = project.run()
    assert [(row["runner"], row["suite"]) for row in outcome.report["rows"]] == [("lab", "s")]
    assert outcome.report["columns"][1]["commit"] == head
    assert "MI300X" in outcome.comment
    assert "ROCm 7.1" in outcome.comment
    assert (tmp_path / "linked").exists()
    assert not link.is_symlink()
