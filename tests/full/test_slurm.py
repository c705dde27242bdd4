"""A real Slurm with one node and one CPU, in a network that has only loopback."""

import json
import socket
import subprocess

import pytest

from tests.support.processes import wait_until
from tests.support.project import BENCHBOT
from tests.support.real_runner.network import only_loopback
from tests.support.servers import FILES, SERVED
from tests.support.standins import config, echo
from tests.support.sysfs import FakeMachine

SETTINGS = """\
ClusterName=test
SlurmctldHost={host}(127.0.0.1)
NodeName=n1 NodeHostname={host} NodeAddr=127.0.0.1 CPUs=1
PartitionName=p Nodes=n1 Default=YES
AuthType=auth/none
CredType=cred/none
SlurmUser=root
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
TaskProlog={folder}/prolog
"""


def ask(*command):
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


def queue():
    return sorted(ask("squeue", "--noheader", "--format=%T"))


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    """Only the node has a GPU."""
    folder, host = tmp_path / "slurm", socket.gethostname().partition(".")[0]
    (folder / "spool").mkdir(parents=True)
    with monkeypatch.context() as patch:
        patch.setenv("BENCHBOT_SYSFS", str(folder / "node/sys"))
        node = FakeMachine("MI300X")
    (folder / "prolog").write_text(f"#!/bin/sh\necho export BENCHBOT_SYSFS={node.sysfs}\n")
    (folder / "prolog").chmod(0o755)
    (folder / "slurm.conf").write_text(SETTINGS.format(host=host, folder=folder))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    with only_loopback():
        subprocess.run(["ip", "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
        daemons = [subprocess.Popen(c) for c in (["slurmctld", "-D"], ["slurmd", "-D", "-N", "n1"])]
        try:
            wait_until(lambda: ask("sinfo", "--noheader", "--format=%T") == ["idle"])
            yield
        finally:
            subprocess.run(["scancel", "--partition=p"])
            for daemon in daemons:
                daemon.terminate()
                daemon.wait()


def command(tmp_path):
    """Started cold, so that it is in this thread's network."""
    return [*BENCHBOT, "run", "--base", "HEAD~1", "--output", tmp_path / "out"]


def test_a_job_with_a_server_queues_once_behind_a_busy_queue(slurm, project, tmp_path, monkeypatch):
    monkeypatch.setenv("JOURNAL", str(journal := tmp_path / "journal"))
    # The wait is longer than any launch may take.
    benchmark = {**SERVED, "matrix": {"USERS": [1, 16]}, "timeout": "10s", "rounds": {"max": 4}}
    runners = {
        "cluster": {"launcher": "srun --exclusive --partition=$QUEUE", "env": {"QUEUE": "p"}}
    }
    suite = {"build": 'test "$BENCHBOT_GPU_ARCH" = gfx942; test -z "$SLURM_JOB_ID"'}
    project.commit(FILES, config({"serve": benchmark}, suite, runners=runners))
    project.commit({"cost.txt": '{"16": 30}'})
    busy = subprocess.Popen(["srun", "sleep", "12"])
    wait_until(lambda: queue() == ["RUNNING"])

    with subprocess.Popen(command(tmp_path), cwd=project.path) as run:
        wait_until(lambda: queue() == ["PENDING", "RUNNING"])
        # It would get the node between two launches, if they queued one by one.
        rival = subprocess.Popen(["srun", "sh", "-c", f"wc -l < {journal} > {tmp_path}/rival"])

    assert (busy.wait(), rival.wait(), run.returncode) == (0, 0, 1)
    report = json.loads((tmp_path / "out/report.json").read_text())
    assert (report["failures"], report["warnings"]) == ([], [])
    assert [row["verdict"] for row in report["rows"]] == ["unchanged", "regressed"]
    entries = [json.loads(line) for line in journal.read_text().splitlines()]
    assert len({each["env"]["SLURM_JOB_ID"] for each in entries}) == 1
    assert int((tmp_path / "rival").read_text()) == len(entries)
    assert "MI300X" in (tmp_path / "out/report.md").read_text()
    wait_until(lambda: not queue())


@pytest.mark.parametrize("launcher", ["srun --overcommit --ntasks=2", "salloc -O -n2 srun"])
def test_each_launch_has_the_tasks_that_the_launcher_asks_for(slurm, project, tmp_path, launcher):
    run = f"echo $SLURM_JOB_ID >> {tmp_path}/tasks; [ $SLURM_PROCID = 1 ] || {echo(('k', 1))}"
    once = {"max": 1, "warmup": 0}
    project.commit(config=config({"b": run}, runners={"c": {"launcher": launcher}}, rounds=once))
    project.commit()

    assert subprocess.run(command(tmp_path), cwd=project.path).returncode == 0

    tasks = (tmp_path / "tasks").read_text().split()
    assert (len(tasks), len(set(tasks))) == (4, 1)


@pytest.mark.parametrize(
    "launcher", ["srun", "srun --export=PATH --chdir=/", "salloc srun", "srun --output=o -e e"]
)
def test_a_step_has_its_sides_folder_and_variables(slurm, project, tmp_path, monkeypatch, launcher):
    monkeypatch.setenv("SLURM_EXPORT_ENV", "NONE")
    benchmarks = {"b": f"echo $N $(cat own) >> {tmp_path}/seen; {echo(('k', 1))}"}
    for side in ("base", "head"):
        runners = {"c": {"launcher": launcher}}
        project.commit({"own": side}, config(benchmarks, {"env": {"N": side}}, runners=runners))

    assert subprocess.run(command(tmp_path), cwd=project.path).returncode == 0

    assert set((tmp_path / "seen").read_text().splitlines()) == {"base base", "head head"}


def test_a_killed_run_gives_its_allocation_back(slurm, project, tmp_path):
    run = f"touch {tmp_path}/started; sleep 900"
    project.commit(config=config({"b": run}, runners={"cluster": {"launcher": "srun"}}))
    project.commit()

    with subprocess.Popen(command(tmp_path), cwd=project.path) as process:
        wait_until((tmp_path / "started").exists)
        process.kill()

    wait_until(lambda: not queue())


def test_a_refused_allocation_is_said_before_any_build(slurm, project, tmp_path):
    runners = {"cluster": {"launcher": "srun --partition=absent"}}
    project.commit(
        config=config({"b": "true"}, {"build": f"touch {tmp_path}/built"}, runners=runners)
    )
    project.commit()

    done = subprocess.run(command(tmp_path), cwd=project.path, capture_output=True, text=True)

    assert (done.returncode, (tmp_path / "built").exists()) == (2, False)
    assert "Slurm gave no allocation: srun: error: invalid partition" in done.stderr
