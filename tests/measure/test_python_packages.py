"""`python: true`, with real pip and no network."""

import os
import subprocess
import sys
import venv
from pathlib import Path

import pytest

from tests.support.python_image import FILES, TORCH, make_image, write_wheel
from tests.support.standins import config, print_time

pytestmark = pytest.mark.slow

BENCH = f"{TORCH}\nmain()"


@pytest.fixture
def image(tmp_path):
    return make_image(tmp_path / "opt")


def doubt(outcome):
    warning = " ".join(outcome.report["warnings"])
    assert "load the same code" in warning
    assert outcome.status == 1
    assert outcome.verdicts["k"] in ("incomparable", "regressed")
    return warning


def test_a_slowed_package_is_caught(project, image):
    suite = {"python": True, "build": "pip install --editable ."}
    project.commit(FILES, config({"b": "torch-bench"}, suite))
    project.commit({"src/kernels/__init__.py": "COST = 15"})

    outcome = project.run(env=image)

    assert outcome.report["failures"] == []
    assert (outcome.verdicts, outcome.rows["k"]["values"]) == ({"k": "regressed"}, [0.01, 0.015])
    assert outcome.report["warnings"] == []


def test_a_sides_own_install_beats_the_machines_editable_one(project, image):
    build = 'cp -r src/kernels "$VIRTUAL_ENV"/lib/python*/site-packages'
    project.commit(FILES, config({"b": "torch-bench"}, {"python": True, "build": build}))
    project.commit({"src/kernels/__init__.py": "COST = 15"})
    install = ["python3", "-m", "pip", "install", "--editable", project.path]
    subprocess.run(install, env=os.environ | image, check=True, capture_output=True)

    assert project.run(env=image).verdicts == {"k": "regressed"}


def test_one_site_packages_for_both_is_warned_of(project, image):
    project.commit(FILES, config({"b": "python3 -c 'import torch; torch.main()'"}))
    project.commit({"src/kernels/__init__.py": "COST = 15"})

    outcome = project.run(env=image)

    assert "`python: true`" in doubt(outcome)


def test_an_editable_install_of_the_users_checkout_is_found(project, tmp_path):
    image = make_image(tmp_path / "opt", {"mine.pth": str(project.path / "python/src")})
    run = print_time("k", "$(python3 -m mylib.cost)")
    project.commit({"python/src/mylib/cost.py": "print(10)"}, config({"b": run}))
    project.commit({"python/src/mylib/cost.py": "print(30)"})

    assert "Python finds mylib" in doubt(project.run(env=image))


def other_python(project, folder, run, package):
    """A Python that is not on PATH, with an editable install of the user's checkout."""
    venv.create(folder, symlinks=True)
    site = next(folder.glob("lib/python*/site-packages"))
    (site / "mine.pth").write_text(str((project.path / package).parent))
    (folder / "bin/mybench").write_text(f"#!{folder}/bin/python\nimport mylib\n")
    (folder / "bin/mybench").chmod(0o755)
    env = {"OTHER": str(folder)}
    files = {"b.py": "import mylib", "b.sh": ". $OTHER/bin/activate\npython b.py\n"}
    benchmarks = {"b": {"run": print_time("k", f"$({run.format(folder)})"), "env": env}}
    project.commit({**files, f"{package}/__init__.py": "print(10)"}, config(benchmarks))
    project.commit({f"{package}/__init__.py": "print(30)"})


@pytest.mark.parametrize("run", ["{}/bin/mybench", "bash b.sh", ". {}/bin/activate; python b.py"])
def test_the_python_that_a_command_leads_to_is_asked(project, tmp_path, run):
    other_python(project, tmp_path / "env", run, "src/mylib")

    assert "Python finds mylib" in doubt(project.run())


def test_a_wrapped_script_finds_the_package_beside_it_first(project, tmp_path):
    other_python(project, tmp_path / "env", "bash b.sh", "mylib")

    outcome = project.run()

    assert (outcome.verdicts, outcome.report["warnings"]) == ({"k": "regressed"}, [])


def test_a_folder_of_tests_may_have_a_librarys_name(project, image):
    project.commit({"tests/kernels/__init__.py": ""}, config({"b": print_time("k", 1)}))
    project.commit({"tests/kernels/__init__.py": "# edited"})

    assert project.run(env=image).status == 0


def test_a_changed_single_module_is_looked_for_too(project, image):
    project.commit({"src/kernels.py": "COST = 10", "b.py": BENCH}, config({"b": "python3 b.py"}))
    project.commit({"src/kernels.py": "COST = 15"})

    assert "Python finds kernels" in doubt(project.run(env=image))


@pytest.mark.parametrize(
    "command",
    [
        'python3 "$BENCHBOT_HEAD"/b.py',
        "python3 ${BENCHBOT_HEAD}/b.py",
        ": pytest $BENCHBOT_HEAD/tests; python3 b.py",
    ],
)
def test_heads_script_beside_the_package_is_warned_of(project, image, command):
    files = {"kernels/__init__.py": "COST = 10", "b.py": BENCH, "tests/__init__.py": ""}
    project.commit(files, config({"b": command}))
    project.commit({"kernels/__init__.py": "COST = 15"})

    assert "head/src/kernels/__init__.py for both" in doubt(project.run(env=image))


def test_heads_changed_script_is_not_taken_for_the_package(project, image):
    suite = {"env": {"PYTHONPATH": "$BENCHBOT_CHECKOUT/src"}}
    project.commit(FILES, config({"b": "python3 $BENCHBOT_HEAD/speed.py"}, suite))
    project.commit({"src/kernels/__init__.py": "COST = 15", "speed.py": BENCH, "setup.py": ""})

    outcome = project.run(env=image)

    assert (outcome.verdicts, outcome.report["warnings"]) == ({"k": "regressed"}, [])


def test_copies_of_one_release_in_place_of_the_commits_are_warned_of(project, image):
    suite = {"build": "cp -r $BENCHBOT_HEAD/src $TMPDIR/lib", "env": {"PYTHONPATH": "$TMPDIR/lib"}}
    project.commit(FILES | {"b.py": BENCH}, config({"b": "python3 b.py"}, suite))
    project.commit({"src/kernels/__init__.py": "COST = 15"})

    assert "its installed copies do not" in doubt(project.run(env=image))


def test_two_releases_in_one_python_are_warned_of(project, image, tmp_path):
    for version in "1", "2":
        write_wheel(tmp_path, "kernels", version, {"kernels/__init__.py": f"COST = {version}"})
    build = f"python3 -m pip install --find-links {tmp_path} kernels==$VERSION"
    project.commit({"b.py": BENCH}, config({"b": "python3 b.py"}, {"build": build}))

    outcome = project.report("run", "--base-env=VERSION=1", "--head-env=VERSION=2", env=image)

    assert "install into one Python" in doubt(outcome)


def test_wheels_that_pip_skips_for_the_images_copy_are_warned_of(project, tmp_path):
    metadata = "Metadata-Version: 2.1\nName: rt\nVersion: 1"
    image = make_image(
        tmp_path / "opt", {"ns/rt/__init__.py": "", "rt-1.dist-info/METADATA": metadata}
    )
    for side in "base", "head":
        write_wheel(tmp_path / side, "rt", "1", {"ns/rt/__init__.py": f"# {side}"})
    suite = {"python": True, "build": "pip install --quiet $BENCHBOT_INPUT/*.whl"}
    project.commit(config=config({"b": "torch-bench"}, suite))
    project.commit()

    inputs = "--base-input", tmp_path / "base", "--head-input", tmp_path / "head"

    assert "Python finds ns.rt" in doubt(project.run(*inputs, env=image))


@pytest.mark.parametrize("venv", [True, False])
def test_the_users_own_packages_and_index_survive_the_new_home(
    project, tmp_path, monkeypatch, venv
):
    monkeypatch.delenv("PIP_CONFIG_FILE", raising=False)
    home, tools = tmp_path / "home", tmp_path / "tools"
    tools.mkdir()
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    env = {"HOME": str(home), "PATH": f"{tools}:{os.environ['PATH']}"}
    asked = [tools / "python3", "-c", "import site; print(site.getusersitepackages())"]
    packages = Path(subprocess.check_output(asked, env=env, text=True).strip())
    for file, text in (packages / "mine.py", "print(7)"), (home / ".config/pip/pip.conf", "2"):
        file.parent.mkdir(parents=True)
        file.write_text(text)
    command = print_time("k", "$(python3 -m mine)$(cat $PIP_CONFIG_FILE)")
    install = "touch $(python3 -m site --user-site || true)/installed.py"
    project.commit(config=config({"b": command}, {"python": venv, "build": install}))
    project.commit()

    assert project.run(env=env).rows["k"]["values"] == pytest.approx([0.072, 0.072])
    assert not (packages / "installed.py").exists()


def test_an_edit_to_a_file_of_the_package_that_is_not_installed(project, image):
    install = "mkdir -p lib/kernels; cp src/kernels/*.py lib/kernels"
    suite = {"build": install, "env": {"PYTHONPATH": "$BENCHBOT_CHECKOUT/lib"}}
    files = FILES | {"b.py": BENCH, "src/kernels/tests/test_a.py": ""}
    project.commit(files, config({"b": "python3 b.py"}, suite))
    project.commit({"src/kernels/tests/test_a.py": "# edited"})

    assert project.run(env=image).status == 0


@pytest.mark.parametrize("run", ["build/say", "cd build && X=1 ./say"])
def test_a_native_benchmark_beside_bindings_that_the_machine_has(project, image, run):
    benchmark = print_time("k", f"$({run} 10)")
    project.commit(FILES, config({"b": benchmark}, {"build": "install -D /bin/echo build/say"}))
    project.commit({"src/kernels/__init__.py": "COST = 15"})

    assert project.run(env=image).status == 0
