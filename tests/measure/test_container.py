import json
import os
import signal
import subprocess
import time
import venv
from pathlib import Path

import pytest

from bot.config import Runner, parse_config
from bot.devices.amd.vendor import RENDER_DEVICES
from bot.errors import InputError
from bot.measure.cache.store import Store
from bot.measure.places.container import Access, run_arguments, volumes
from bot.measure.places.engine import Engine
from bot.measure.places.image import context_files, ensure_image, image_tag
from tests.support.fake_engine import FakeEngine, values_of
from tests.support.project import BENCHBOT
from tests.support.sysfs import FakeMachine

ROW = json.dumps([{"name": "gemm", "unit": "ms", "value": 1}])
VISIBLE = "$ROCR_VISIBLE_DEVICES/$HIP_VISIBLE_DEVICES"


@pytest.fixture
def engine(tmp_path, monkeypatch):
    return FakeEngine(tmp_path / "engine", monkeypatch)


def image_on(base, folder):
    return ensure_image(Engine("docker"), base, folder / "log", folder / "stamps", print)


def names(calls):
    return sorted(name for call in calls for name in values_of("--name", call))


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
    access = Access(["/work"], ["--device", "/dev/kfd"], [44, 992])
    expected = (
        f"--rm --init --security-opt no-new-privileges {identity} "
        "--device /dev/kfd "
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
    tags = [image_on(base, tmp_path).tag for base in "aab"]
    assert tags[0] == tags[1] != tags[2]
    assert [values_of("--build-arg", c) for c in engine.calls("build")] == [["BASE=a"], ["BASE=b"]]
    files = context_files()
    assert {"Dockerfile", "bot/__main__.py", "requirements/full.txt"} <= files.keys()
    assert image_tag(files, "a") != image_tag({**files, "bot/git.py": b""}, "a")


def test_a_short_name_that_podman_refuses_is_taken_from_docker_hub(engine, tmp_path):
    refusal = "short-name resolution enforced but cannot prompt without a TTY"
    engine.instead_of("build", f'case "$2" in *=docker.io/*) ;; *) echo {refusal}; exit 125;; esac')
    image_on("rocm/pytorch", tmp_path)
    bases = [values_of("--build-arg", call)[0] for call in engine.calls("build")]
    assert bases == ["BASE=rocm/pytorch", "BASE=docker.io/rocm/pytorch"]


def test_a_failed_build_shows_its_end(engine, tmp_path):
    engine.instead_of("build", "echo manifest unknown; exit 1")
    with pytest.raises(InputError, match="could not be built on a: manifest unknown"):
        image_on("a", tmp_path)


def test_a_build_shows_no_secret(engine, tmp_path, monkeypatch):
    monkeypatch.setenv("REGISTRY_TOKEN", "correct-horse")
    engine.instead_of("build", "echo $REGISTRY_TOKEN at http://me:s3cret@proxy; exit 1")
    with pytest.raises(InputError, match=r"on a: \*\*\* at http://me:\*\*\*@proxy"):
        image_on("a", tmp_path)
    assert (tmp_path / "log").read_text() == "*** at http://me:***@proxy\n"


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
    nodes = ["/dev/kfd", "/dev/dri/renderD129", "/dev/dri/renderD131"]
    assert [values_of("--device", call) for call in engine.calls("run")] == [nodes, nodes]
    for call in engine.calls("run"):
        assert values_of("--group-add", call) == [str(group)]
        assert not any("secret" in word or str(project.path) in word for word in call)
    assert sorted(call[-1] for call in engine.calls("rm")) == names(engine.calls("run"))


@pytest.mark.parametrize("scope", ["local", "pr-1"])
def test_heads_container_cannot_see_bases_build_nor_write_a_sample(engine, built, tmp_path, scope):
    top = {"runners": {"lab": {"image": "rocm/dev:7"}}}
    where = 'echo "$PWD" >> $JOURNAL.paths; ./program'
    base = built.commit(1, config=built.config(where, top, cache=scope != "local"))
    assert built.values(base, built.commit(2), scope) == [1, 2]

    checkouts = map(Path, set(built.journal.with_suffix(".paths").read_text().split()))
    mounts = {call[-1]: values_of("--volume", call) for call in engine.calls("run")}
    seen = {side: [Path(each.split(":")[0]) for each in mounts[side]] for side in mounts}
    written = {s: {Path(m.split(":")[0]) for m in mounts[s] if m[-3:] != ":ro"} for s in mounts}
    owners = [[side for side in seen if any(map(c.is_relative_to, seen[side]))] for c in checkouts]
    assert sorted(map(sorted, owners)) == [["base"], ["base", "head"]]
    assert [each.name for each in written["base"] & written["head"]] == ["lab"]
    ours = [tmp_path / "out/logs", *Store.of_user().root.glob("kept/*/*/builds")]
    assert not any(each.is_relative_to(m) for each in ours for m in (*seen["base"], *seen["head"]))


@pytest.mark.slow
def test_a_build_that_installs_into_the_images_python_is_not_kept(engine, built, tmp_path):
    venv.create(prefix := tmp_path / "venv", symlinks=True)
    engine.set_image_env({"PATH": f"{prefix}/bin:/usr/bin:/bin"})
    (site,) = prefix.glob("lib/python*/site-packages")
    install = """\
import pathlib, site
site = pathlib.Path(site.getsitepackages()[0])
(site / "lib/__init__.py").write_text(f"cost = {open('cost').read()}")
(site / "lib-1.dist-info/RECORD").write_text("lib/__init__.py")
"""
    bench = """import lib; print('[{"name": "cost", "unit": "B", "value": %d}]' % lib.cost)"""
    top = {"runners": {"lab": {"image": "rocm/dev:7"}}}
    settings = built.config("python3 -B bench.py", top, build="python3 install.py")
    head = built.commit(30, {"install.py": install, "bench.py": bench}, settings)

    for _ in range(2):
        # Each container starts with the image's own release.
        for name, text in ("lib/__init__.py", "cost = 10"), ("lib-1.dist-info/RECORD", ""):
            (site / name).parent.mkdir(exist_ok=True)
            (site / name).write_text(text)
        assert built.values(None, head)[-1] == 30


def test_what_a_build_installs_at_home_comes_before_the_images_copy(project, engine):
    engine.set_image_env({"PATH": f"/home/dev/.local/bin:{os.environ['PATH']}"})
    suite = {"build": "install -D tool $HOME/.local/bin/tool", "benchmarks": {"b": {"run": "tool"}}}
    config = {"runners": {"lab": {"image": "rocm/dev:7"}}, "suites": {"s": suite}}
    for value in "13":
        project.commit({"tool": f"#!/bin/sh\necho '{ROW.replace('1', value)}'\n"}, config)
    assert project.run().verdicts == {"gemm": "regressed"}


@pytest.mark.slow
def test_each_commit_has_its_own_image(engine, built):
    base, head = (
        built.commit(
            1, config=built.config(top={"runners": {"lab": {"image": image}}}, cache=False)
        )
        for image in ("rocm/dev:6", "rocm/dev:7")
    )
    built.measure(base, head, "local")

    bases = {
        values_of("--tag", c)[0]: values_of("--build-arg", c)[0] for c in engine.calls("build")
    }
    used = [(call[-1], bases[call[-3]][-1]) for call in engine.calls("run")]
    assert dict(used) == {"base": "6", "head": "7"}


def test_the_tag_that_a_change_moves_to_is_pulled_again(engine, built):
    engine.instead_of("image", "echo docker.io/rocm/dev@sha256:77")  # the machine has both
    base, head = (
        built.commit(1, config=built.config(top={"runners": {"lab": {"image": image}}}))
        for image in ("rocm/dev:6", "rocm/dev:latest")
    )
    built.measure(base, head, "local")
    assert [call[-1] for call in engine.calls("pull")] == ["rocm/dev:latest"]


def test_a_container_hands_back_its_files_and_no_link(engine, project, tmp_path):
    (tmp_path / "weights").write_text("42")
    run = f"echo '{ROW}' > r.json; ln -sf {tmp_path}/weights link; touch link"
    benchmark = {"run": run, "results": "r.json", "artifacts": ["link", "../src/r.json"]}
    runners = {"lab": {"image": "rocm/dev:7"}}
    project.commit(config={"runners": runners, "suites": {"s": {"benchmarks": {"b": benchmark}}}})
    project.commit()

    outcome = project.run()

    assert outcome.verdicts == {"gemm": "unchanged"}
    kept = {path.name: path for path in (outcome.folder / "artifacts/head/s.b").iterdir()}
    assert (kept.keys(), kept["link"].is_symlink()) == ({"link", "r.json"}, False)


def test_the_rocm_that_is_recorded_is_the_images(engine, project, tmp_path):
    FakeMachine("MI300X").write("image/.info/version", "7.1.0-42")
    engine.set_image_env({"ROCM_PATH": str(Path(os.environ["BENCHBOT_SYSFS"]).parent / "image")})
    commit(project)
    assert "ROCm 7.1.0" in project.run().comment


@pytest.mark.slow
def test_only_images_that_this_user_has_left_unused_go(engine, project):
    def images_after(image):
        commit(project, {"image": image})
        project.run()
        return len(list(engine.folder.glob("localhost_*")))

    (engine.folder / "localhost_benchbot:another-users").touch()
    assert (images_after("one:1"), images_after("two:1")) == (2, 3)
    for stamp in Store.of_user().images.iterdir():
        os.utime(stamp, (0, 0))
    assert images_after("two:1") == 2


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
    call = engine.calls("run")[1]
    assert values_of("--device", call) == ["/dev/kfd", "/dev/dri/renderD129"]
    assert values_of("--group-add", call) == ["110"]


@pytest.mark.slow
def test_cancelling_keeps_what_was_measured_and_removes_both_containers(engine, project, tmp_path):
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
    assert sorted(call[-1] for call in engine.calls("rm")) == names(engine.calls("run"))
    assert len(engine.calls("rm")) == 2


def test_what_the_container_prints_is_no_workflow_command(engine, project):
    lines = "::error::a", "x ##[error]b", r"c\r::add-mask::d ##[error]e"
    engine.instead_of("run", "".join(f"printf '{line}\\n' >&2\n" for line in lines) + "exit 3")
    commit(project)
    done = project.run().done
    assert done.returncode == 2
    assert "container ended (exit status 3)" in done.stderr
    printed = (done.stdout + done.stderr).splitlines()
    assert not any(line.lstrip().startswith("::") or "##[" in line for line in printed)


@pytest.mark.parametrize("answer", ["Welcome!", "== CUDA ==", r"\0\0\0\0\0\0\0\1x"])
def test_an_answer_that_is_not_the_agents_is_refused(engine, project, answer):
    engine.instead_of("run", f"printf '{answer}'; cat >/dev/null")
    commit(project)
    done = project.run().done
    assert done.returncode == 2
    assert "container gave an answer that makes no sense" in done.stderr
