import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bot.measure.cache.store import Store
from tests.support.standins import print_time

pytestmark = pytest.mark.slow


def archives():
    return sorted(Store.of_user().root.glob("kept/*/*/builds/*.tar.zst"))


def test_the_same_commits_are_not_built_again_and_the_report_says_so(built, project):
    base, head = built.commit(100), built.commit(150)
    assert "kept" not in project.run().comment
    assert built.builds() == [head, base]
    again = project.run()
    assert (built.builds(), again.rows["cost"]["values"]) == ([], [100, 150])
    assert " s building, " in again.comment
    assert " s measuring, kept builds for base and head" in again.comment
    assert again.report["runners"][0]["kept_builds"] == [
        {"side": "base", "suite": "s"},
        {"side": "head", "suite": "s"},
    ]
    shown = json.loads(project.benchbot("doctor", "--json").stdout)["cache"]
    assert shown["kept"] >= sum(each.stat().st_size for each in archives()) > 0

    project.run("--rebuild")
    assert built.builds() == [head, base]
    project.benchbot("calibrate", "--rounds", "4")
    assert built.builds() == [head, head]


def test_a_head_serves_as_a_base_at_a_path_that_is_as_long(built):
    where = 'echo "$PWD" >> $JOURNAL.paths; ./program'
    first, second = built.commit(1, config=built.config(where)), built.commit(2)
    third = built.commit(3)
    built.measure(first, second)
    built.builds()
    assert built.values(second, third) == [2, 3]
    assert built.builds() == [third]
    paths = set(built.journal.with_suffix(".paths").read_text().split())
    assert (len(paths), len(set(map(len, paths)))) == (3, 1)


def test_what_could_change_a_build_makes_a_new_one(built, monkeypatch):
    commit = built.commit(1)
    built.measure(None, commit)
    assert built.builds() == [commit]
    monkeypatch.setenv("RUNNER_TRACKING_ID", "of this job")
    built.measure(None, commit)
    assert built.builds() == []
    monkeypatch.setenv("CXXFLAGS", "-O0")
    built.measure(None, commit)
    assert built.builds() == [commit]


def test_a_working_tree_is_never_kept_nor_taken_for_its_commit(built, project):
    commit = built.commit(100)
    for cost in 120, 130:
        project.write({"cost": str(cost)})
        assert project.report("run").rows["cost"]["values"] == [100, cost]
    assert built.builds() == [commit] * 3


def test_a_build_that_reads_head_is_not_kept(built):
    reading = built.config(build='cp "$BENCHBOT_HEAD/cost" . || true; ./build.sh')
    base, one, two = built.commit(1, config=reading), built.commit(2), built.commit(3)
    assert (built.values(base, one), built.values(base, two)) == ([2, 2], [3, 3])


def test_a_failed_build_is_not_kept(built, tmp_path):
    flaky = built.config(build=f"./build.sh; test -e {tmp_path}/mended")
    commit = built.commit(1, config=flaky)
    assert built.measure(None, commit).failures
    (tmp_path / "mended").touch()
    assert built.values(None, commit)[1] == 1


@pytest.mark.parametrize("damage", ["empty", "cut", "cut at the end", "flipped"])
def test_a_damaged_build_is_made_again(built, damage):
    commit = built.commit(7, {"noise": os.urandom(200_000).hex()})
    built.measure(None, commit)
    (archive,) = archives()
    data = archive.read_bytes()
    middle = len(data) // 2
    flipped = data[:middle] + bytes([data[middle] ^ 1]) + data[middle + 1 :]
    damaged = {"empty": b"", "cut": data[:middle], "cut at the end": data[:-20], "flipped": flipped}
    archive.write_bytes(damaged[damage])
    assert [built.values(None, commit)[1] for _ in range(2)] == [7, 7]
    assert built.builds() == [commit, commit]


def test_just_in_time_caches_stay_with_their_own_commit(built):
    jit = "k=$HOME/.triton/kernel; [ -e $k ] || { echo jit >> $JOURNAL; install -D cost $k; }; "
    run = jit + print_time("kernel", "$(cat $k)")
    base, head = built.commit(1, config=built.config(run)), built.commit(2)
    assert built.values(base, head) == [0.001, 0.002]
    assert built.builds().count("jit") == 2
    assert built.values(head, base) == [0.002, 0.001]
    assert built.builds() == []


def test_the_caches_of_a_launch_that_crashed_are_not_kept(built, tmp_path):
    run = f"test ! -e ~/lock; touch ~/lock; test -e {tmp_path}/mended; ./program"
    commit = built.commit(1, config=built.config(run))
    assert built.measure(None, commit).failures
    (tmp_path / "mended").touch()
    assert built.values(None, commit)[1] == 1


def test_a_kept_virtual_environment_works(built, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    install = (
        './build.sh; echo "cost = $(cat cost)" > $(echo $VIRTUAL_ENV/lib/*/site-packages)/lib.py; '
        'printf "#!$VIRTUAL_ENV/bin/python\\nimport lib; print(lib.cost)" > $VIRTUAL_ENV/bin/tool; '
        "chmod +x $VIRTUAL_ENV/bin/tool"
    )
    settings = built.config(print_time("t", "$(tool)"), build=install, python=True)
    base, head = built.commit(1000, config=settings), built.commit(2000)
    assert built.values(base, head) == built.values(base, head) == [1, 2]
    assert built.builds() == [head, base]


def test_two_jobs_can_want_one_build_at_once(built, project, tmp_path):
    meet = "touch $JOURNAL.$$; until [ $(ls $JOURNAL.* | wc -l) -ge 2 ]; do sleep 0.05; done"
    built.commit(1, config=built.config(f"{meet}; ./program", top={"deadline": "60s"}))
    built.commit(2)
    arguments = "run", "--base", "HEAD~1", "--output"
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda name: project.benchbot(*arguments, tmp_path / name), "ab"))
    for name in "ab":
        assert json.loads((tmp_path / name / "report.json").read_text())["rows"][0]["values"] == [
            1,
            2,
        ]
    built.builds()
    assert project.run().rows["cost"]["values"] == [1, 2]
    assert built.builds() == []


def test_a_suite_without_cache_beside_one_with_it(built):
    settings = built.config()
    plain = {**settings["suites"]["s"], "cache": False, "build": "./build.sh; echo 9 > cost"}
    settings["suites"] = {"plain": plain, **settings["suites"]}
    commit = built.commit(1, config=settings)
    for builds in 2, 1:
        assert [row.values[1] for row in built.measure(None, commit).rows] == [1, 1]
        assert len(built.builds()) == builds


@pytest.mark.parametrize("cache", [True, False])
def test_keep_leaves_both_builds_working(built, project, cache, tmp_path):
    built.commit(1, config=built.config(cache=cache))
    built.commit(2)
    said = project.run("--keep", env={"RUNNER_TEMP": str(tmp_path)}).done.stderr
    for side, cost in ("base", 1), ("head", 2):
        checkout = said.partition(f"The checkout of {side} is in ")[2].split()[0]
        assert json.loads(os.popen(f"{checkout}/program").read())[0]["value"] == cost


def test_git_describe_needs_the_history_and_says_so(built, project, tmp_path):
    describe = built.config(build="git describe > $JOURNAL.name; ./build.sh")
    built.commit(1, config=describe)
    project.git("tag", "--annotate", "--message", "One", "v1")
    second = built.commit(2)
    (failure,) = built.measure(None, second).failures
    assert "`git describe` needs `checkout: {history: true}`" in failure.failure.reason

    third = built.commit(3, config={**describe, "checkout": {"history": True}})
    project.git("clone", "--quiet", "--depth=1", f"file://{project.path}", tmp_path / "shallow")
    project.path = tmp_path / "shallow"
    assert built.values(None, third)[1] == 3
    assert built.journal.with_suffix(".name").read_text().startswith("v1-2-g")


def test_a_base_that_was_unpacked_beside_a_new_head_is_still_checked(built, monkeypatch):
    clean = built.config(build="test ! -e program; ./build.sh")
    base, one, two = built.commit(1, config=clean), built.commit(2), built.commit(3)
    built.measure(None, base)
    (archive,) = archives()
    monkeypatch.setenv("CXXFLAGS", "-O0")
    assert built.values(base, one) == [1, 2]
    assert built.builds() == [base, one, base]
    archive.write_bytes(archive.read_bytes()[:-20])
    assert built.values(base, two) == [1, 3]
    assert built.builds() == [two, base]
