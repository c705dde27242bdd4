"""The launches that explain a regression: which tools they get, and what a failure costs."""

import gzip
import json
import os
import shutil
import subprocess
import sys
import venv
from dataclasses import replace

import pytest

from bot.compare import gate
from bot.measure.explain.tools import Site, perf, py_spy, rocprofv3
from bot.report.context import Context
from bot.report.digest import Digest
from bot.report.why import as_text
from tests.support.builds import Built
from tests.support.spills import config, suite
from tests.support.traces import torch_trace

WRITES_TRACE = '[ -z "$BENCHBOT_TRACE" ] || cp trace.json "$BENCHBOT_TRACE"'
SLOWER_KERNEL = {"times": "step 12", "trace.json": torch_trace(gemm=410)}
WHY = "100% of the lost time is in `gemm<64>`."


@pytest.fixture
def measure(project, tmp_path, monkeypatch):
    monkeypatch.delenv("BENCHBOT_PROFILE")

    def measure(run, head, **benchmark):
        settings = config(s=suite(run, benchmark, build=None))
        old = project.commit({"times": "step 10", "trace.json": torch_trace()}, settings)
        return Built(project, tmp_path).measure(old, project.commit(head))

    return measure


@pytest.fixture
def journal(tmp_path):
    """A command that notes which tools it runs under, and a function that gives the notes."""
    path = tmp_path / "journal"
    note = f'echo "${{BENCHBOT_TRACE:+traced}}${{BENCHBOT_SAMPLED:+sampled}}" >> {path}'
    return note, lambda: path.read_text().splitlines()


def why(comparison):
    return as_text(Digest(comparison, Context()).why)


def program(path, script):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def site(tmp_path, **env):
    return Site(tmp_path, env, {}, (tmp_path, tmp_path), 1)


@pytest.mark.parametrize("first", ["prepare", None])
def test_a_slow_exit_does_not_make_the_whole_script_a_first_call(tmp_path, first):
    (script := tmp_path / "bench.py").write_text("")
    names = "<module>", "main", "prepare", "step"
    frames = [{"name": name, "file": str(script), "line": 1} for name in names]
    samples = [[0, 1, 2]] * (100 if first else 0) + [[0, 1, 3]] * 500 + [[4]] * 200
    seen = {"shared": {"frames": [*frames, {"name": "python"}]}, "profiles": [{"samples": samples}]}
    (tmp_path / "samples.json").write_text(json.dumps(seen))
    cut_short = py_spy.read(site(tmp_path), 1).cut_short
    assert [name for name, _ in cut_short] == ([first] if first else [])


def test_a_run_with_no_regression_launches_no_profiler(measure, journal):
    note, notes = journal
    assert not measure(f"{note}; cat times", {"times": "step 9"}).profiles
    assert notes() == ["", ""]


def test_the_host_is_not_profiled_where_a_kernel_is_to_blame(measure, journal):
    note, notes = journal
    assert why(measure(f"{note}; {WRITES_TRACE}; cat times", SLOWER_KERNEL)) == WHY
    assert notes() == 4 * [""] + 2 * ["traced"], "a round, the libraries, and the traces"


def test_a_server_writes_its_trace_where_its_env_says(measure):
    # As SGLang does, it reads the folder from a variable of its own.
    start = '[ -z "$DIR" ] || cp trace.json "$DIR"; touch $TMPDIR/ready; exec sleep 60'
    server = {"start": start, "ready": "rm $TMPDIR/ready"}
    assert (
        why(measure("cat times", SLOWER_KERNEL, server=server, env={"DIR": "$BENCHBOT_TRACE"}))
        == WHY
    )


def test_a_kept_trace_holds_no_secret(measure, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", 'hf_very"secret_0123')
    leaky = torch_trace(gemm=410).replace('"mm"', json.dumps(os.environ["HF_TOKEN"]))
    measure(f"{WRITES_TRACE}; cat times", SLOWER_KERNEL | {"trace.json": leaky})
    kept = tmp_path / "out/artifacts/head/s.b/torch-profiler/trace.json.gz"
    assert b"secret" not in (data := gzip.decompress(kept.read_bytes()))
    assert len(json.loads(data)["traceEvents"]) == 101


@pytest.mark.parametrize(
    ("run", "head", "note"),
    [
        (WRITES_TRACE, {"trace.json": torch_trace()[:-9]}, "trace: `torch-profiler on head: it is"),
        (
            '[ -z "$BENCHBOT_SAMPLED" ] || exit 7',
            {},
            "host profile: `the launch failed on base: exit status 7`",
        ),
    ],
)
def test_a_failure_is_one_note_and_changes_no_verdict(measure, run, head, note):
    comparison = measure(f"{run}; cat times", {"times": "step 12"} | head)
    assert (gate.blockers(comparison)["s"], comparison.failures) == ({"regression"}, [])
    assert why(comparison).startswith(f"There is no {note}")
    assert why(comparison).count("There is no") == 1


def test_the_rocprofv3_of_the_rocm_that_is_loaded_comes_first(tmp_path):
    usage = "echo --output-format csv rocpd"
    system, linked, wheel = (
        program(tmp_path / root / "bin/rocprofv3", usage)
        for root in ("system", "linked", "packages/_rocm_sdk_core")
    )
    (system.parent / "python").symlink_to(os.path.realpath(sys.executable))
    program(tmp_path / "linked/lib/libamdhip64.so.7", "")
    env = {"PATH": str(system.parent)}
    for more, wanted in (
        ({}, system),
        ({"LD_LIBRARY_PATH": f"{tmp_path}/linked/lib"}, linked),
        ({"PYTHONPATH": f"{tmp_path}/packages"}, wheel),
    ):
        argv = rocprofv3.wrap(site(tmp_path, **(env := env | more))).argv
        assert (argv[0], argv[argv.index("--output-format") + 1]) == (str(wanted), "rocpd")


@pytest.mark.parametrize("command", [".venv/bin/python b.py", ". $HERE/.venv/bin/activate; pytest"])
def test_the_rocprofv3_of_a_virtual_environment_that_the_command_names(tmp_path, command):
    venv.create(tmp_path / ".venv", symlinks=True)
    packages = next(tmp_path.glob(".venv/lib/*/site-packages"))
    wheel = program(packages / "_rocm_sdk_core/bin/rocprofv3", "")
    system = program(tmp_path / "system/rocprofv3", "")
    where = replace(site(tmp_path, PATH=str(system.parent), HERE=str(tmp_path)), command=command)
    assert rocprofv3.wrap(where).argv[0] == str(wheel)


def link_bench(folder, rocm):
    build = (
        f"mkdir {rocm}/lib; echo 'int hip() {{}}' | cc -xc - -shared -o {rocm}/lib/libamdhip64.so;"
        f"echo 'int hip(); int main() {{ hip(); }}' | cc -xc - -o bench -L{rocm}/lib -lamdhip64"
        f" -Wl,-rpath,$PWD/{rocm}/lib"
    )
    subprocess.run(["sh", "-ec", build], cwd=folder, check=True)


@pytest.mark.skipif(not shutil.which("cc"), reason="it links a program")
def test_a_native_program_gets_the_rocprofv3_of_the_rocm_that_it_links(tmp_path):
    linked = program(tmp_path / "rocm-6.4/bin/rocprofv3", "")
    program(tmp_path / "packages/_rocm_sdk_core/bin/rocprofv3", "")
    link_bench(tmp_path, "rocm-6.4")
    where = site(tmp_path, PATH=os.environ["PATH"], PYTHONPATH=f"{tmp_path}/packages")
    assert rocprofv3.wrap(replace(where, command="./bench -n 3")).argv[0] == str(linked)


@pytest.mark.skipif(not shutil.which("cc"), reason="it links a program")
def test_the_tracer_of_a_rocm_that_only_the_launch_shows(measure, tmp_path):
    program(tmp_path / "rocm/bin/rocprofv3", "echo the loaded one >&2; exit 3")
    link_bench(tmp_path, "rocm")
    run = f"cat times; cd {tmp_path} && ./bench"
    assert "the loaded one" in why(measure(run, {"times": "step 12"}))


def test_a_perf_that_is_not_allowed_names_the_option(tmp_path):
    program(tmp_path / "perf", "echo 'No permission to enable cpu-clock:u event.' >&2; exit 255")
    with pytest.raises(OSError, match="--cap-add PERFMON"):
        perf.wrap(site(tmp_path, PATH=str(tmp_path)))
