import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import pytest

from bot.devices.demand import Demand
from bot.devices.lock import take_if_free, wait_for
from bot.errors import InputError
from tests.support.project import ROOT
from tests.support.sysfs import FakeMachine

HOLDER = """
import os, sys
from bot.devices import Demand, Host
from tests.devices.test_lock import hold
with hold(Demand(Host.from_env(os.environ).gpus, 1), 60, print):
    print("held", flush=True)
    sys.stdin.read()
"""


@contextmanager
def hold(demand, patience, say):
    with ExitStack() as held:
        yield wait_for(demand, held, patience, say)


def test_jobs_spread_over_cards_and_never_share_one():
    gpus = FakeMachine().add("MI300X", 8).add("MI300X", 8).host().gpus
    with hold(Demand(gpus, 1), 0, print) as one, hold(Demand(gpus, 2), 0, print) as other:
        assert (one, other) == (gpus[:1], gpus[8:10])
        with (
            pytest.raises(InputError, match="another benchbot job"),
            hold(Demand(gpus, 1), 0, print),
        ):
            pass


def test_an_idle_card_is_preferred():
    machine = FakeMachine("MI210", "MI210")
    machine.set(0, "mem_info_vram_used", 40 << 30)
    gpus = machine.host().gpus
    with hold(Demand(gpus, 1), 0, print) as taken:
        assert taken == gpus[1:]


def test_a_killed_holder_frees_its_card():
    demand = Demand(FakeMachine("MI210").host().gpus, 1)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER], cwd=ROOT, **pipes) as holder:
        assert holder.stdout.readline() == b"held\n"
        with hold(demand, 60, lambda _waiting: holder.kill()):
            assert holder.wait(60) == -9


def test_jobs_that_want_the_same_cards_in_opposite_orders_all_finish():
    gpus = FakeMachine(*["MI210"] * 3).host().gpus
    in_use = {gpu: threading.Lock() for gpu in gpus}

    def job(demand):
        with hold(demand, 60, print) as taken:
            assert all(in_use[gpu].acquire(blocking=False) for gpu in taken)
            threading.Event().wait(0.01)
            for gpu in taken:
                in_use[gpu].release()
            return len(taken)

    demands = [Demand(gpus, 3), Demand(gpus[::-1], 3), Demand(gpus, 2), Demand(gpus, 1)] * 2
    with ThreadPoolExecutor(len(demands)) as pool:
        assert list(pool.map(job, demands)) == [demand.count for demand in demands]


def test_a_waiting_job_keeps_its_own_cards_and_holds_up_no_others():
    gpus = FakeMachine(*["MI210"] * 6).host().gpus
    rest = Demand(gpus[1:], 2)

    def while_waiting(_):
        with busy, hold(rest, 0, print) as first:
            assert (first, take_if_free(rest, busy, only_idle=True)) == (gpus[2:4], gpus[4:])

    with ExitStack() as busy:
        wait_for(Demand(gpus[:1], 1), busy, 0, print)
        with hold(Demand(gpus[:2], 2), 60, while_waiting) as taken:
            assert taken == gpus[:2]


def test_two_runs_on_one_gpu_take_turns(project, tmp_path):
    FakeMachine("MI300X")
    trace = tmp_path / "trace"
    row = json.dumps([{"name": "gemm", "unit": "ms", "value": 1}])
    run = f"echo $WHO $ROCR_VISIBLE_DEVICES $BENCHBOT_GPU_ARCH >>{trace}; sleep 0.1; echo '{row}'"
    project.commit(config={"suites": {"s": {"benchmarks": {"b": {"run": run}}}}})
    project.commit()
    command = "run", "--base", "HEAD~1", "--head", "HEAD"
    with ThreadPoolExecutor() as pool:
        runs = list(pool.map(lambda who: project.benchbot(*command, env={"WHO": who}), "ab"))
    assert [done.returncode for done in runs] == [0, 0]
    assert "MI300X (gfx942), SPX" in runs[0].stdout
    launches = trace.read_text().splitlines()
    assert set(launches) == {"a 0 gfx942", "b 0 gfx942"}
    assert launches in (sorted(launches), sorted(launches, reverse=True))
