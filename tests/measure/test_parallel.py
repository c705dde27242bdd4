"""Several benchmarks at once, on stand-in cards that are held only while they measure."""

import fcntl
import json
import os
import signal
import socket
import subprocess
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from itertools import combinations

import pytest

from tests.support import servers
from tests.support.fake_engine import FakeEngine
from tests.support.processes import is_running, wait_until
from tests.support.project import BENCHBOT, Outcome
from tests.support.standins import PYTHON, config, launches, print_time
from tests.support.sysfs import FakeMachine

pytestmark = pytest.mark.slow

EXACT = [{"exact": True}]
ONCE = {"min": 1, "max": 1, "warmup": 0}
CARDS = "$ROCR_VISIBLE_DEVICES"
COST = print_time("t", "$(($N * $(cat factor$N 2>/dev/null || echo 1)))")


def cards(count):
    return FakeMachine(*["MI300X"] * count)


def commit(project, benchmark, variants, runner, suite=None, head=None, **top):
    benchmarks = {"b": {"matrix": {"N": list(range(1, variants + 1))}, **benchmark}}
    settings = {"runners": {"lab": {"gpus": 1, **runner}}, "rounds": ONCE, "rows": EXACT}
    project.commit({}, config(benchmarks, suite, **settings, **top))
    project.commit(head)


def meeting(folder, count):
    """Returns only once `count` variants are under way."""
    folder.mkdir()
    return f"touch {folder}/$N; until [ $(ls {folder} | wc -l) -ge {count} ]; do sleep 0.02; done"


def values(outcome):
    return {
        name: tuple(round(1000 * v, 6) for v in row["values"]) for name, row in outcome.rows.items()
    }


def start(project, folder):
    command = [*BENCHBOT, "run", "--base", "HEAD~1", "--output", folder]
    return subprocess.Popen(command, cwd=project.path, stderr=subprocess.PIPE, text=True)


def finish(process, folder):
    _, said = process.communicate(timeout=60)
    assert "Traceback" not in said
    return Outcome(subprocess.CompletedProcess([], process.returncode, "", said), folder)


def hold(machine, card, held):
    descriptor = os.open(machine.lock(card), os.O_RDONLY)
    held.callback(os.close, descriptor)
    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)


@pytest.mark.parametrize(("gpus", "contained"), [(1, False), (2, True)])
def test_each_variant_has_cards_of_its_own(project, tmp_path, monkeypatch, gpus, contained):
    cards(8)
    FakeEngine(tmp_path / "engine", monkeypatch)
    log, built, width = tmp_path / "log", tmp_path / "built", 8 // gpus
    run = f"echo $N {CARDS} >>{log}; {meeting(tmp_path / 'met', width)}; {COST} >$BENCHBOT_OUTPUT/r"
    benchmark = {"run": f'test -z "$(ls $BENCHBOT_OUTPUT)" && {{ {run}; }}', "timeout": 20}
    runner = {"gpus": gpus, "parallel": 8, **({"image": "rocm/dev:7"} if contained else {})}
    suite = {"build": f"echo $BENCHBOT_GPU_ARCH >>{built}"}
    benchmark["results"] = "$BENCHBOT_OUTPUT/r"
    commit(project, benchmark, 10, runner, suite, head={"factor7": "3"})
    outcome = project.run()
    assert values(outcome) == {f"t [N={n}]": (n, 21 if n == 7 else n) for n in range(1, 11)}
    assert outcome.status == 1
    assert built.read_text().split() == ["gfx942", "gfx942"]
    used = defaultdict(set)
    for variant, named in map(str.split, log.read_text().splitlines()):
        used[variant].add(named)
    assert {len(each) for each in used.values()} == {1}
    lanes = {frozenset(named.split(",")) for (named,) in used.values()}
    assert {len(each) for each in lanes} == {gpus}
    assert len(lanes) == width
    assert not any(a & b for a, b in combinations(lanes, 2))
    assert len({tuple(each["gpus"]) for each in outcome.report["cards"]}) == width
    assert f"on GPU {', '.join(map(str, range(gpus)))}" in outcome.comment


@pytest.mark.parametrize("parallel", [1, 2])
def test_a_faster_card_hides_no_slowdown_from_a_stored_run(project, parallel):
    machine = cards(3)
    cost = f"$(((100 + 5 * {CARDS}) * $(cat factor$N 2>/dev/null || echo 100)))"
    benchmarks = {"b": {"matrix": {"N": [1, 2]}, "run": print_time("t", cost)}}
    runners = {"lab": {"gpus": 1, "parallel": parallel}}
    project.commit({}, config(benchmarks, {"baseline": "stored"}, runners=runners))
    project.commit()
    with ExitStack() as held:
        hold(machine, 0, held)
        project.run("--save", "main")
    project.commit({"factor1": "105", "factor2": "105"})
    assert project.run().verdicts == {"t [N=1]": "regressed", "t [N=2]": "regressed"}


def test_launches_that_write_one_file_take_turns(project):
    cards(8)
    commit(project, {"run": f"{COST} >r.json; sleep 0.05", "results": "r.json"}, 4, {})
    outcome = project.run("--parallel", 4)
    assert values(outcome) == {f"t [N={n}]": (n, n) for n in range(1, 5)}
    assert "put those under $BENCHBOT_OUTPUT" in outcome.done.stderr


@pytest.mark.parametrize(
    "file", ["raw.txt", "$TMPDIR/new/raw", "raw$N.txt", "%s/new/raw", "$SCRATCH/raw", "%s/raw$N"]
)
def test_a_file_that_the_config_does_not_name_mixes_up_no_numbers(project, tmp_path, file):
    cards(3)
    (scratch := tmp_path / "scratch").mkdir()
    file = file.replace("%s", str(scratch))
    script = f"mkdir -p $(dirname {file}); {COST} >{file}; sleep 0.0$((9 - 3 * N)); cat {file}"
    benchmarks = {"b": {"matrix": {"N": [1, 2, 3]}, "run": "sh bench.sh"}}
    project.commit({"bench.sh": script}, config(benchmarks, rows=EXACT))
    project.commit({"factor1": "3"})
    outcome = project.run("--parallel", 3, env={"SCRATCH": str(scratch)})
    assert values(outcome) == {"t [N=1]": (1, 3), "t [N=2]": (2, 2), "t [N=3]": (3, 3)}
    assert ("take turns" in outcome.done.stderr) == ("$N" not in file)


@pytest.mark.parametrize(
    ("write", "read", "take_turns"),
    [
        ("cat >~/r", "cat ~/r", True),
        ("mkdir -p ../build; cat >../build/r", "cat ../build/r", True),
        ("cat >$BENCHBOT_SHARED/r", "cat $BENCHBOT_SHARED/r", True),
        ("mkdir -p .asv; cat >.asv/$$.json", "cat $(ls -t .asv/* | head -1)", True),
        ("rm -rf out; mkdir -p out; cat >out/$N", "cat out/*", True),
        ("mkdir -p .cache; cat >.cache/r", "cat .cache/r", True),
        ("mkdir -p ~/.cache/own; cat >~/.cache/own/r", "cat ~/.cache/own/r", True),
        ("install -D /dev/stdin ~/.cache/torch_extensions/k", "cat ~/.cache/torch_ext*/k", True),
        ("install -D /dev/stdin $BENCHBOT_SHARED/a/b/r", "cat $BENCHBOT_SHARED/a/b/r", True),
        ("cat >r$N; ln -sf r$N now", "cat now", True),
        ("f=$(date +%F_%H-%M-%S); cat >$f; sleep 0.$((9 - 3 * N)); cat $f", "true", True),
        ("cat >r$N.tmp; sleep 0.$((3 * N))", "cat r$N.tmp; rm -f *.tmp", True),
        ("cat >r$N.tmp", "cat r$N.tmp; rm r$N.tmp", False),
        ("cat >r$N", "ls >&2; cat r$N", False),
        ("cat >$BENCHBOT_OUTPUT/r", "cat $BENCHBOT_OUTPUT/*", False),
    ],
)
def test_other_ways_to_pass_on_a_file_mix_up_no_numbers(project, write, read, take_turns):
    run = f"{COST} | {{ {write}; }}; sleep 0.0$((9 - 3 * N)); {read}"
    benchmarks = {"b": {"matrix": {"N": [1, 2]}, "run": run}}
    project.commit({}, config(benchmarks, rows=EXACT))
    project.commit({"factor1": "3"})
    outcome = project.run("--parallel", 2)
    assert values(outcome) == {"t [N=1]": (1, 3), "t [N=2]": (2, 2)}
    assert ("take turns" in outcome.done.stderr) == take_turns


@pytest.mark.parametrize("named", [{"results": "raw"}, {"artifacts": ["r*"]}])
def test_a_file_that_only_one_benchmark_names_mixes_up_no_numbers(project, named):
    run = f"{COST} >raw; sleep 0.$((4 - N)); cat raw"
    benchmarks = {"a": {"run": f"N=3; {run}", **named}, "b": {"matrix": {"N": [1, 2]}, "run": run}}
    project.commit({}, config(benchmarks, rows=EXACT))
    project.commit({"factor1": "3"})
    outcome = project.run("--parallel", 3)
    assert values(outcome) == {"t": (3, 3), "t [N=1]": (1, 3), "t [N=2]": (2, 2)}
    assert "take turns" in outcome.done.stderr


@pytest.mark.parametrize(
    "size", ["stat -c %s out", f"{PYTHON} -c 'import os; print(os.path.getsize(\"out\"))'"]
)
def test_a_file_that_is_only_asked_for_its_size_mixes_up_no_numbers(project, size):
    pack = "head -c $(($N * $(cat factor$N 2>/dev/null || echo 1))) /dev/zero >out; sleep 0.1"
    run = f"{pack}; {print_time('t', '$(sh size.sh)')}"
    benchmarks = {"b": {"matrix": {"N": [1, 2]}, "run": run}}
    project.commit({"size.sh": size}, config(benchmarks, rows=EXACT))
    project.commit({"factor1": "3"})
    outcome = project.run("--parallel", 2)
    assert values(outcome) == {"t [N=1]": (1, 3), "t [N=2]": (2, 2)}
    assert "take turns" in outcome.done.stderr


def test_a_glob_of_results_takes_no_file_of_another_benchmark(project):
    globbing = {"run": f"{print_time('a', '1')} >a.json; sleep 0.3", "results": "*.json"}
    other = f"{print_time('b', '2')} >b.json; sleep 0.1; cat b.json"
    project.commit({}, config({"a": globbing, "b": other}, rows=EXACT))
    project.commit()
    outcome = project.run("--parallel", 2)
    assert sorted(values(outcome).values()) == [(1, 1), (2, 2)]
    assert "take turns" in outcome.done.stderr


DATABASE = """
import sqlite3, sys, time
def execute(*statement):
    own = sqlite3.connect("r.db", timeout=20, isolation_level=None)
    rows = own.execute(*statement).fetchall()
    own.close()
    return rows
execute("create table if not exists r(v)")
execute("insert into r values(?)", sys.argv[1:])
time.sleep(0.15)
print(execute("select v from r")[-1][0])
"""
DAEMON = """
import contextlib, os, socket, sys, threading, time
server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
with contextlib.suppress(OSError):
    os.unlink("d.sock")
server.bind("d.sock")
server.listen()
threading.Thread(target=lambda: server.accept()[0].send(sys.argv[1].encode()), daemon=True).start()
time.sleep(0.15)
client.connect("d.sock")
print(client.recv(9).decode())
"""


@pytest.mark.parametrize(
    ("script", "file"), [(DATABASE, "r.db"), (DAEMON, "d.sock")], ids=["database", "socket"]
)
def test_a_database_or_a_socket_file_mixes_up_no_numbers(project, script, file):
    run = print_time("t", f"$({PYTHON} ask.py $(($N * $(cat factor$N 2>/dev/null || echo 1))))")
    benchmarks = {"b": {"matrix": {"N": [1, 2]}, "run": run, "timeout": 20}}
    project.commit({"ask.py": script}, config(benchmarks, rows=EXACT))
    project.commit({"factor1": "3"})
    outcome = project.run("--parallel", 2)
    assert values(outcome) == {"t [N=1]": (1, 3), "t [N=2]": (2, 2)}
    assert f"the same files, such as '{file}" in outcome.done.stderr


def test_a_faulty_card_hides_no_shared_file(project):
    cards(3)
    run = f'case "{CARDS}" in 0|*a1) exit 9;; esac; {COST} >raw; sleep 0.1; cat raw'
    project.commit({}, config({"b": {"matrix": {"N": [1, 2, 3]}, "run": run}}, rows=EXACT))
    project.commit({"factor2": "3"})
    outcome = project.run("--parallel", 3)
    assert values(outcome) == {"t [N=1]": (1, 1), "t [N=2]": (2, 6), "t [N=3]": (3, 3)}
    assert "take turns" in outcome.done.stderr


def test_a_benchmark_does_not_keep_what_it_read_before_an_earlier_one_wrote_it(project):
    tune = f"sleep 0.3; cp model tuned; {print_time('c', '1')}"
    benchmarks = {"tune": tune, "use": print_time("u", "$(cat tuned)")}
    project.commit({"model": "5", "tuned": "5"}, config(benchmarks, rows=EXACT, rounds=ONCE))
    project.commit({"model": "15"})
    assert values(project.run("--parallel", 2)) == {"c": (1, 1), "u": (5, 15)}


def test_benchmarks_that_pass_on_a_file_keep_their_order_whatever_took_longest(project):
    benchmarks = {}
    for name, size, pause in ("small", "$(cat model)", 0.15), ("large", "9", 0):
        benchmarks[f"pack-{name}"] = f"echo {size} >packed; {print_time(f'p-{name}', '1')}"
        benchmarks[name] = f"sleep {pause}; {print_time(name, '$(cat packed)')}"
    project.commit({"model": "1"}, config(benchmarks, rows=EXACT, rounds=ONCE))
    project.commit({"model": "3"})
    in_order = values(project.run())
    assert in_order["small"] == (1, 3)
    assert values(project.run("--parallel", 4)) == in_order


def test_a_writer_that_had_ended_is_run_again_for_its_reader(project):
    benchmarks = {
        "pack": f"cp model packed; {print_time('pack', '1')}",
        "use": f"sleep 0.6; {print_time('use', '$(cat packed)')}",
        "repack": f"sleep 0.2; echo 9 >packed; {print_time('repack', '1')}",
    }
    project.commit({"model": "1"}, config(benchmarks, rows=EXACT, rounds=ONCE))
    project.commit({"model": "3"})
    assert values(project.run("--parallel", 3))["use"] == (1, 3)


def test_a_file_of_a_later_benchmark_passes_no_slowdown_of_an_earlier_one(project):
    plain = f"sleep 0.3; {print_time('plain', '$(cat tuned 2>/dev/null || cat model)')}"
    benchmarks = {"plain": plain, "tune": f"echo 2 >tuned; {print_time('tune', '1')}"}
    project.commit({"model": "5"}, config(benchmarks))
    project.commit({"model": "15"})
    outcome = project.run("--parallel", 2)
    assert outcome.status == 1
    assert "which the later benchmark tune" in outcome.comment


@pytest.mark.parametrize(("gpus", "parallel"), [(3, 1), (3, 3), (0, 3)])
def test_a_benchmark_may_use_the_file_of_an_earlier_one(project, gpus, parallel):
    cards(3)
    compiles = f"[ -e m.bin ] || {{ sleep 0.5; cp model m.bin; }}; {print_time('c', '1')}"
    runs = f"cost=$(cat m.bin); {print_time('r', '$cost')}"
    benchmarks = {"compile": compiles, "run": runs, "size": {"sizes": "m.bin"}}
    runners = {"lab": {"gpus": min(gpus, 1), "parallel": parallel}}
    project.commit({"model": "5"}, config(benchmarks, rows=EXACT, rounds=ONCE, runners=runners))
    project.commit({"model": "15"})
    outcome = project.run()
    assert values(outcome) == {"c": (1, 1), "r": (5, 15), "m.bin": (1000, 2000)}


def test_a_file_that_comes_late_blames_no_card(project, tmp_path):
    cards(2)
    # These are never read, or they would count as files that the benchmarks share.
    once, twice = tmp_path / "once", tmp_path / "twice"
    export = f"until [ -e {twice} ]; do sleep 0.02; done; [ -e m ] || echo 3 >m"
    fail = f"[ ! -e {once} ] || touch {twice}; touch {once}; exit 1"
    infer = f"[ -e m ] || {{ {fail}; }}; {print_time('i', '$(cat m)')}"
    benchmarks = {"export": f"{export}; {print_time('e', '1')}", "infer": infer}
    project.commit({}, config(benchmarks, rows=EXACT, rounds=ONCE))
    project.commit()
    outcome = project.run("--parallel", 2)
    assert (outcome.status, outcome.report["warnings"]) == (0, [])


@pytest.mark.parametrize(("late", "needs_it"), [("head", True), ("base", True), ("head", False)])
def test_a_failure_of_one_side_is_dropped_only_if_it_lacked_a_file(
    project, tmp_path, late, needs_it
):
    cards(2)
    failed = tmp_path / "failed"
    export = f"[ $(cat side) != {late} ] || until [ -e {failed} ]; do sleep 0.02; done; echo 3 >m"
    first = f"[ $(cat side) = {late} ] && [ ! -e {failed} ] && touch {failed} && exit 1"
    cost = "$(cat m || echo 3)" if needs_it else "3"
    benchmarks = {
        "export": f"{export}; {print_time('e', '1')}",
        "infer": f"{first}; {print_time('i', cost)}",
    }
    project.commit({"side": "base"}, config(benchmarks, rows=EXACT, rounds=ONCE))
    project.commit({"side": "head"})
    outcome = project.run("--parallel", 2)
    assert (outcome.status, outcome.report["warnings"]) == (0 if needs_it else 1, [])


def test_a_log_that_nobody_reads_keeps_no_launches_apart(project):
    cards(2)
    benchmarks = {"b": {"matrix": {"N": [1, 2]}, "run": f"{COST} | tee -a run.log"}}
    project.commit({}, config(benchmarks, rows=EXACT))
    project.commit()
    outcome = project.run("--parallel", 2)
    assert (outcome.status, "afresh" in outcome.done.stderr) == (0, False)


def test_a_port_that_is_taken_fails_nothing_and_blames_no_card(project, tmp_path):
    cards(3)
    bind = f"flock -n {tmp_path}/port sleep 0.1 || {{ echo Address already in use >&2; exit 1; }}"
    commit(project, {"run": f"{bind}; {COST}"}, 3, {"parallel": 3})
    outcome = project.run()
    assert (outcome.status, len(outcome.rows), outcome.report["warnings"]) == (0, 3, [])


def test_a_daemon_on_a_port_that_only_a_script_knows_answers_no_other_lane(project, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    script = f"""if True:
        import contextlib, socket, sys, threading, time
        def serve():
            with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", {port})) as own:
                while True:
                    own.accept()[0].sendall(sys.argv[1].encode() + b"\\n")
        threading.Thread(target=serve, daemon=True).start()
        time.sleep(0.15)
        print(socket.create_connection(("127.0.0.1", {port})).recv(9).decode().strip())
        time.sleep(0.15)
    """
    project.write({"ask.py": script})
    cost = print_time("t", f"$({PYTHON} ask.py $(($N * $(cat factor$N 2>/dev/null || echo 1))))")
    run = f"{meeting(tmp_path / 'met', 2)}; {cost}"
    commit(project, {"run": run}, 2, {"gpus": 0, "parallel": 2}, head={"factor2": "3"})
    outcome = project.run()
    assert values(outcome) == {"t [N=1]": (1, 1), "t [N=2]": (2, 6)}
    assert f"the fixed port {port}" in outcome.done.stderr


def test_ports_that_the_kernel_chose_cost_no_turns(project):
    listen = "import socket, time; own = socket.create_server(('127.0.0.1', 0)); time.sleep(0.1)"
    commit(project, {"run": f'{PYTHON} -c "{listen}"; {COST}'}, 2, {"gpus": 0, "parallel": 2})
    outcome = project.run()
    assert (len(outcome.rows), "afresh" in outcome.done.stderr) == (2, False)


@pytest.mark.parametrize("in_script", [False, True])
def test_commands_that_choose_their_own_card_take_turns(project, tmp_path, in_script):
    cards(2)
    run = f"{CARDS[1:]}=0 flock -n {tmp_path}/card-0 sleep 0.1; {COST}"
    project.write({"ci/all.sh": 'sh "$(dirname $0)/one.sh"', "ci/one.sh": run})
    commit(project, {"run": "sh ci/all.sh" if in_script else run}, 2, {"parallel": 2})
    outcome = project.run()
    assert (outcome.status, outcome.report["warnings"]) == (0, [])
    assert "leave that to `gpus`" in outcome.done.stderr


@pytest.mark.parametrize("parallel", [1, 2])
def test_no_card_is_named_for_a_benchmark_that_chooses_its_own(project, parallel):
    cards(3)
    run, selector = print_time("t", "1"), CARDS[1:]
    benchmarks = {"a": run, "b": f"{selector}=2 {run}", "c": {"run": run, "env": {selector: "2"}}}
    project.commit({}, config(benchmarks, rounds=ONCE, rows=EXACT))
    project.commit()
    outcome = project.run("--parallel", parallel)
    assert [each["benchmark"] for each in outcome.report["cards"]] == ["a"]
    assert outcome.comment.count("choosing its own GPU") == 2


@pytest.mark.parametrize("is_named", [True, False])
def test_a_file_in_tmp_counts_only_if_the_benchmark_names_it(project, is_named):
    cards(2)
    with tempfile.NamedTemporaryFile(dir="/tmp", prefix="zq") as file:
        path = file.name if is_named else f"$(echo {file.name[::-1]} | rev)"
        run = f"for _ in 1 2; do echo >{path}; cat {path} >&2; done; {COST}"
        commit(project, {"run": run}, 2, {"parallel": 2})
        assert ("starting afresh" in project.run().done.stderr) == is_named


def test_each_server_is_on_the_card_of_its_clients(project, tmp_path):
    cards(8)
    journal, served = tmp_path / "journal", {**servers.SERVED, "server": {"start": servers.START}}
    project.commit(servers.FILES, config({"b": served}, rounds=ONCE))
    project.commit({"cost.txt": '{"16": 30}'})
    outcome = project.run("--parallel", 3, env={"JOURNAL": str(journal)})
    assert [round(head) for _, head in values(outcome).values()] == [10, 30, 10]
    envs = [each["env"] for each in launches(journal)]
    assert len({(env["USERS"], env["ROCR_VISIBLE_DEVICES"]) for env in envs}) == 3
    assert len({env["ROCR_VISIBLE_DEVICES"] for env in envs}) == 3


def test_no_card_is_held_during_a_build(project):
    lock = f"flock -n {cards(1).lock(0)} true"
    commit(project, {"run": f"! {lock} && {COST}"}, 1, {}, {"build": f'{lock} && test "{CARDS}"'})
    assert project.run().verdicts == {"t [N=1]": "unchanged"}


def test_cards_are_taken_as_they_free_up_and_given_back_when_idle(project, tmp_path):
    machine, met = cards(2), tmp_path / "met"
    locks = " || ".join(f"flock -n {machine.lock(card)} true" for card in (0, 1))
    last = f"[ $N = 2 ] || until {locks}; do sleep 0.02; done"
    benchmark = {"run": f"{meeting(met, 2)}; {last}; {COST}", "timeout": 20}
    commit(project, benchmark, 2, {"parallel": 2})
    with ExitStack() as held:
        hold(machine, 1, held)
        job = start(project, tmp_path / "out")
        wait_until(lambda: any(met.iterdir()))
    assert set(finish(job, tmp_path / "out").verdicts.values()) == {"unchanged"}


def test_two_jobs_that_want_every_card_share_none_and_both_end(project, tmp_path):
    cards(5)
    each = f"for card in ${{{CARDS[1:]}//,/ }}; do %s {tmp_path}/on-$card || exit; done"
    run = f"{each % 'mkdir'}; sleep 0.05; {each % 'rmdir'}; {COST}"
    commit(project, {"run": run}, 6, {"gpus": 2, "parallel": 2})
    jobs = {tmp_path / name: start(project, tmp_path / name) for name in "ab"}
    for folder, job in jobs.items():
        outcome = finish(job, folder)
        assert (outcome.status, len(outcome.rows), outcome.report["warnings"]) == (0, 6, [])


@pytest.mark.parametrize("end", ["cancel", "deadline"])
def test_an_early_end_with_eight_launches_under_way(project, tmp_path, end):
    machine, pids = cards(8), tmp_path / "pids"
    pids.mkdir()
    run = f"[ $N -gt 2 ] && touch {pids}/$$ && exec sleep 600; {COST}"
    commit(project, {"run": run}, 12, {"parallel": 8}, deadline=6 if end == "deadline" else 600)
    job = start(project, tmp_path / "out")
    wait_until(lambda: len(list(pids.iterdir())) == 8)
    if end == "cancel":
        job.send_signal(signal.SIGINT)
    outcome = finish(job, tmp_path / "out")
    assert outcome.status != 0
    assert values(outcome) == {"t [N=1]": (1, 1), "t [N=2]": (2, 2)}
    assert not any(is_running(each.name) for each in pids.iterdir())
    with ExitStack() as held:
        for card in range(8):
            hold(machine, card, held)


@pytest.mark.parametrize("failure", ["exit 9", "exec cat error.json"])
def test_a_faulty_card_is_named_and_fails_nothing(project, failure):
    cards(3)
    case = {"name": "t", "run_type": "iteration", "error_occurred": True, "error_message": "no GPU"}
    project.write({"error.json": json.dumps({"context": {}, "benchmarks": [case]})})
    run = f'case "{CARDS}" in 1|*a2) {failure};; esac; sleep 0.05; {COST}'
    commit(project, {"run": run}, 6, {"parallel": 3})
    outcome = project.run()
    assert (outcome.status, list(outcome.verdicts.values())) == (0, ["unchanged"] * 6)
    [warning] = outcome.report["warnings"]
    assert "failed on GPU 1" in warning


@pytest.mark.parametrize("where", ["test -e broken", "true"])
def test_a_crash_is_not_blamed_on_a_card(project, where):
    cards(3)
    run = f"[ $N = 2 ] && {where} && exit 9; {COST}"
    commit(project, {"run": run}, 4, {"parallel": 3}, head={"broken": ""})
    outcome = project.run()
    assert (outcome.status, outcome.report["warnings"]) == (1, [])
    assert "exit status 9" in json.dumps(outcome.report["failures"])


@pytest.mark.parametrize("crashes", [1, 2])
def test_a_crash_of_head_that_does_not_come_back_still_fails(project, crashes):
    cards(3)
    count = f"echo >>launches && [ $(wc -l <launches) -le {crashes} ]"
    run = f"[ $N = 2 ] && [ -e broken ] && {count} && exit 9; {COST}"
    commit(project, {"run": run}, 2, {"parallel": 3}, head={"broken": ""})
    outcome = project.run()
    assert (outcome.status, outcome.report["warnings"]) == (1, [])


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
def test_the_cards_of_a_node_divide_its_cpus(project, tmp_path):
    machine, cpus = cards(2), sorted(os.sched_getaffinity(0))[:2]
    for card in 0, 1:
        machine.set(card, "local_cpulist", ",".join(map(str, cpus)))
    allowed = print_time("cpu", "$(grep Cpus_allowed_list /proc/self/status | cut -f2).5")
    benchmark = {"run": f"{meeting(tmp_path / 'met', 2)}; {allowed}", "timeout": 20}
    commit(project, benchmark, 2, {"parallel": 2, "pin-cpus": True})
    assert sorted(values(project.run()).values()) == [(n + 0.5, n + 0.5) for n in cpus]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="needs two CPUs")
@pytest.mark.parametrize("later", [{"parallel": 1}, {"pin-cpus": False}])
def test_more_cpus_hide_no_slowdown_from_a_stored_run(project, later):
    machine, cpus = cards(2), sorted(os.sched_getaffinity(0))[:2]
    for card in 0, 1:
        machine.set(card, "local_cpulist", ",".join(map(str, cpus)))
    benchmarks = {"b": print_time("t", "$(($(cat work) / $(nproc)))")}
    runner = {"gpus": 1, "parallel": 2, "pin-cpus": True}
    project.commit({"work": "10000"})
    project.commit({}, config(benchmarks, {"baseline": "stored"}, runners={"lab": runner}))
    project.run("--save", "main")
    project.commit({}, config(benchmarks, {"baseline": "stored"}, runners={"lab": runner | later}))
    project.commit({"work": "15000"})
    assert project.run().verdicts == {"t": "regressed"}


def test_what_took_longest_last_time_starts_first(project, tmp_path):
    machine, log = cards(2), tmp_path / "log"
    commit(project, {"run": f"echo $N >>{log}; [ $N != 3 ] || sleep 0.3; {COST}"}, 3, {})
    project.run()
    log.unlink()
    with ExitStack() as held:
        hold(machine, 1, held)
        project.run("--parallel", 2)
    assert log.read_text().split()[0] == "3"
