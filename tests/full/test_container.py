"""The real Dockerfile is built, and a whole run happens inside it.

buildah stands behind `docker`, unless TEST_ENGINE names a real engine. That one builds on
TEST_BASE, which it pulls.
"""

import ast
import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import bot
from bot.config import Runner
from bot.measure.places import commands, container
from bot.measure.places.engine import Engine
from bot.measure.places.image import context_files, ensure_image, image_tag
from tests.support import kernels
from tests.support.act import act, shipped_workflow
from tests.support.processes import wait_until
from tests.support.project import BENCHBOT, ROOT

ENGINE = os.environ.get("TEST_ENGINE")
#: Python without venv, and no git, so that the Dockerfile has to add both.
BASE_TAR = ROOT / ".tools/base-bookworm.tar"

BENCH = """\
#!/bin/sh
set -eu
test -x /opt/benchbot/venv/bin/python
test "$(command -v python3)" = /usr/bin/python3
test -z "${GITHUB_TOKEN:-}${HOST_SECRET:-}"
test ! -e /var/run/docker.sock
test "$(cat /models/weights)" = 42
git rev-parse HEAD >/dev/null
id -u >"$BENCHBOT_SHARED/written"
echo '##[error]forged' >&2
cat build/rows.json
"""


def rows(gemm):
    times = {"gemm": gemm, "copy": 5}
    return json.dumps([{"name": name, "unit": "ms", "value": ms} for name, ms in times.items()])


def buildah(*args):
    return subprocess.check_output(["buildah", *map(str, args)], text=True).strip()


def bootstrap_base():
    if BASE_TAR.exists():
        return
    BASE_TAR.parent.mkdir(exist_ok=True)
    draft = BASE_TAR.with_suffix(".draft.tar")
    own = Path("/etc/apt/sources.list.d/debian.sources")
    sources = [own] if own.exists() and "bookworm" in own.read_text() else []
    options = ["--quiet", "--variant=apt", "--include=python3,ca-certificates"]
    subprocess.run(["mmdebstrap", *options, "bookworm", draft, *sources], check=True)
    draft.replace(BASE_TAR)


def write_pip_settings(folder):
    """This machine's way to its package index, without the local folders that it may name."""
    listed = subprocess.check_output([sys.executable, "-m", "pip", "config", "list"], text=True)
    pairs = sorted((line.split("=", 1) for line in listed.splitlines()), reverse=True)
    settings = {key.rpartition(".")[2]: ast.literal_eval(value) for key, value in pairs}
    lines = [
        f"{k} = {settings[k]}" for k in ("index-url", "proxy", "trusted-host") if k in settings
    ]
    folder.mkdir()
    if "cert" in settings:
        shutil.copy(settings["cert"], folder / "pip-cert.pem")
        lines.append("cert = /etc/pip-cert.pem")
    (folder / "pip.conf").write_text("\n".join(["[global]", *lines, ""]))


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    """One image for all tests, since building it takes most of their time."""
    with pytest.MonkeyPatch.context() as patch:
        yield from base_image(tmp_path_factory.mktemp("images"), patch)


@pytest.fixture(autouse=True)
def _engine_first(base, tmp_path_factory, monkeypatch, _isolated):
    for folder in tmp_path_factory.getbasetemp().glob("images0/bin"):
        monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")


def base_image(tmp_path, monkeypatch):
    if ENGINE:
        yield os.environ["TEST_BASE"]
        return
    store = tmp_path / "store"
    settings = f'[storage]\ndriver = "vfs"\ngraphroot = "{store}/graph"\nrunroot = "{store}/run"\n'
    (tmp_path / "storage.conf").write_text(settings)
    monkeypatch.setenv("CONTAINERS_STORAGE_CONF", str(tmp_path / "storage.conf"))
    docker = tmp_path / "bin/docker"
    docker.parent.mkdir()
    adapter = shlex.join([sys.executable, str(ROOT / "tests/support/docker_adapter.py")])
    # A workflow's steps inherit no variable.
    own_store = shlex.quote(f"CONTAINERS_STORAGE_CONF={tmp_path}/storage.conf")
    docker.write_text(f'#!/bin/sh\nexec env {own_store} {adapter} "$@"\n')
    docker.chmod(0o755)

    bootstrap_base()
    write_pip_settings(tmp_path / "etc")
    draft = buildah("from", "scratch")
    buildah("add", draft, BASE_TAR, "/")
    buildah("copy", draft, tmp_path / "etc", "/etc")
    buildah(
        "config", "--env=PATH=/root/.local/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin", draft
    )
    buildah("commit", "--quiet", "--rm", draft, "localhost/base")
    yield "localhost/base"
    left = buildah("containers", "--quiet")
    buildah("rmi", "--all", "--force")
    assert not left


def test_a_run_inside_the_image_and_the_image_by_itself(base, project, tmp_path):
    engine = ENGINE or "docker"
    models = tmp_path / "models"
    models.mkdir()
    (models / "weights").write_text("42")
    suite = {"build": "mkdir build; cp rows.json build", "benchmarks": {"b": {"run": "./bench"}}}
    runner = {"image": base, "engine": engine, "mounts": [f"{models}:/models:ro"]}
    config = {"runners": {"box": runner}, "suites": {"kernels": suite}}
    project.commit({"bench": BENCH, "rows.json": rows(10)}, config)
    project.commit({"rows.json": rows(12)})

    outcome = project.run(env={"GITHUB_TOKEN": "token", "HOST_SECRET": "secret"})

    assert outcome.report["failures"] == []
    assert outcome.verdicts == {"gemm": "regressed", "copy": "unchanged"}
    assert outcome.rows["gemm"]["confirmed"]
    assert "##[" not in outcome.done.stdout + outcome.done.stderr
    [written] = Path(os.environ["XDG_CACHE_HOME"]).rglob("written")
    logs = list(outcome.folder.rglob("*.head.log"))
    assert {path.stat().st_uid for path in (written, *logs)} == {os.getuid()}
    assert any("forged" in log.read_text() for log in logs)

    checked = project.benchbot("doctor", "--json")
    assert json.loads(checked.stdout)["containers"] == {"box": []}, checked.stdout

    [log] = outcome.folder.rglob("image.log")
    image = re.findall(r"localhost/benchbot:\w+", log.read_text())[-1]
    for name, gemm in ("a.json", 10), ("b.json", 15):
        (models / name).write_text(rows(gemm))
    # A user whom the image does not know, with a PYTHONPATH that must not reach benchbot.
    (models / "click.py").write_text("raise SystemExit(9)")
    alone = [engine, "run", "--rm", "--user=4321:4321", f"--volume={models}:/w", "--workdir=/w"]
    alone += ["--env=PYTHONPATH=/w", image]
    compared = subprocess.run([*alone, "compare", "a.json", "b.json"], capture_output=True)
    assert b"50.0% slower" in compared.stdout, compared
    assert bot.__version__ in subprocess.check_output([*alone, "--version"], text=True)


def contained(project, base, run, **suite):
    runners = {"box": {"image": base, "engine": ENGINE or "docker"}}
    benchmarks = {"b": {"run": run, "rounds": {"max": 4}}}
    config = {"runners": runners, "suites": {"s": {**suite, "benchmarks": benchmarks}}}
    project.commit({"rows.json": rows(10), "spoil": "#!/bin/sh"}, config)


def test_heads_code_can_change_neither_bases_build_nor_a_sample(base, project, tmp_path):
    contained(project, base, "./spoil; cat built.json", build="./spoil; cp rows.json built.json")
    # It makes every result that it can find as slow as its own, and fills every log.
    spoil = f"""#!/bin/sh
    find / -path /proc -prune -o -path /usr -prune -o -path /sys -prune -o \\( -name rows.json -o \\
      -name built.json -o -name '*.base.log' -o -name 'base.json' \\) -print 2>/dev/null |
    while read -r file; do echo "found $file" >&2; echo '{rows(30)}' > "$file"; done
    """
    project.commit({"rows.json": rows(30), "spoil": spoil})

    outcome = project.run()

    assert (outcome.status, outcome.rows["gemm"]["values"]) == (1, [0.01, 0.03])
    found = re.findall("^found (.*)", (outcome.folder / "logs/s.b.head.log").read_text(), re.M)
    assert found
    assert all("/head/src/" in each for each in found)


def test_a_user_who_cannot_enter_the_images_path_still_learns_what_is_absent(base, tmp_path):
    absent = "import subprocess\ntry: subprocess.run('nvcc')\nexcept FileNotFoundError: pass"
    runner = Runner(image=base, options=["--user=4321:4321"])
    engine = Engine.find(ENGINE or "docker")
    image = ensure_image(engine, base, tmp_path / "log", tmp_path / "stamps", print)

    with container.contained("head", image, runner, container.Access(), time.time() + 60) as place:
        place.greet()
        done = [
            place.call(commands.run, ["python3", "-c", absent], Path("/"), {"PATH": path}, 60)
            for path in (f"/root/.local/bin:{place.environ['PATH']}", place.environ["PATH"])
        ]

    assert "PermissionError" in done[0].log
    assert done[1].problem is None


@pytest.mark.long
def test_variants_that_share_the_containers_tmp_keep_their_own_numbers(base, project):
    row = '[{\\"name\\": \\"t\\", \\"unit\\": \\"B\\", \\"value\\": $N}]'
    run = f'echo "{row}" >/tmp/out.json; sleep 0.2; cat /tmp/out.json'
    suites = {"s": {"benchmarks": {"b": {"run": run, "matrix": {"N": [1, 2]}}}}}
    runners = {"box": {"image": base, "engine": ENGINE or "docker", "parallel": 2}}
    project.commit({}, {"runners": runners, "suites": suites, "rows": [{"exact": True}]})
    project.commit()

    outcome = project.run()

    assert [row["values"] for row in outcome.rows.values()] == [[1, 1], [2, 2]]
    assert "take turns" in outcome.done.stderr


def test_a_cancel_removes_both_containers(base, project, tmp_path):
    contained(project, base, 'touch "$BENCHBOT_SHARED/started"; sleep 900')
    project.commit()
    listed = [ENGINE, "ps", "--all", "--quiet"] if ENGINE else ["buildah", "containers", "--quiet"]

    with subprocess.Popen([*BENCHBOT, "run", "--base", "HEAD~1"], cwd=project.path) as run:
        wait_until(lambda: any(Path(os.environ["XDG_CACHE_HOME"]).rglob("started")))
        assert len(subprocess.check_output(listed).split()) == 2
        run.send_signal(signal.SIGINT)

    assert (run.returncode, subprocess.check_output(listed)) == (130, b"")


LIBRARY = "void work() { for (volatile int i = 0; i < %d; ++i); }"
PROGRAM = """
#include <stdio.h>
#include <time.h>
void work();
int main() {
  clock_t start = clock();
  work();
  printf("[{\\"name\\": \\"gemm\\", \\"unit\\": \\"us\\", \\"value\\": %ld}]", clock() - start);
}
"""


def image_with_library(base, name, steps, folder):
    def compile_c(source, *options):
        subprocess.run(["cc", "-xc", "-", *options], input=source, text=True, check=True)

    for each in "lib", "bin":
        (folder / each).mkdir(parents=True)
    compile_c(LIBRARY % steps, "-shared", "-fPIC", "-o", folder / "lib/libblas.so")
    compile_c(PROGRAM, f"-L{folder}/lib", "-lblas", "-o", folder / "bin/gemm")
    draft = buildah("from", "--pull-never", base)
    buildah("copy", draft, folder, "/usr")
    buildah("commit", "--quiet", "--rm", draft, name)
    # `base` has benchbot already, so this image can stand for the one that is built on it.
    buildah("tag", name, image_tag(context_files(), f"{name} {Engine('docker').image_id(name)}"))


@pytest.mark.skipif(bool(ENGINE), reason="it makes its images with buildah")
@pytest.mark.long
def test_two_images_that_differ_in_one_library(base, hub, tmp_path, monkeypatch):
    ready = ensure_image(Engine.find("docker"), base, tmp_path / "log", tmp_path / "stamps", print)
    old, new = "localhost/stack:6", "localhost/stack:7"
    image_with_library(ready.tag, old, 5_000_000, tmp_path / "old")
    image_with_library(ready.tag, new, 50_000_000, tmp_path / "new")

    def config(image):
        suite = {"paths": "src/**", "benchmarks": {"b": {"run": "gemm"}}}
        runners = {"box": {"image": image, "gpus": 0}}
        return kernels.config(runners=runners, suites={"s": suite}, threshold="50%", rounds={})

    def check(report, comment):
        assert [row["verdict"] for row in report["rows"]] == ["regressed"]
        image, library = report["environment"]
        assert re.fullmatch(rf"{old}@sha256:\w+ {new}@sha256:\w+", "{base} {head}".format(**image))
        assert (library["kind"], library["name"]) == ("library", "libblas.so")
        assert f"the image (`{old}` → `{new}`); the library `libblas.so`" in comment

    monkeypatch.delenv("BENCHBOT_PROFILE")
    hub.commit_to_main(shipped_workflow(), config(old))
    outcome = hub.project.report("run", "--head-image", new)
    check(outcome.report, outcome.comment)

    pull = hub.open_pull(config=config(new))
    run = act(hub, hub.changed(pull))
    assert run.status == 0, run.log
    check(
        json.loads((run.artifacts / "benchbot-report-1/report.json").read_text()), *hub.said(pull)
    )
    assert hub.states(pull.head)["benchbot"] == "failure"
