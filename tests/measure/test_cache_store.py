"""The store under a limit, on a full disk, and after a kill."""

import errno
import os
import signal
import sys
from itertools import count

import pytest

from bot.measure.cache import archives
from bot.measure.cache.store import Store
from bot.measure.trees import empty

BULK = "./build.sh; head -c 1000000 /dev/urandom > bulk"


@pytest.mark.slow
def test_the_least_recently_used_builds_go_first(built):
    limit = {"runners": {"lab": {"cache-size": "2.5 MB"}}}
    one = built.commit(1, config=built.config(top=limit, build=BULK))
    two, three = built.commit(2), built.commit(3)
    for commit in one, two, one, three, one, three, two:
        built.measure(None, commit)
        assert Store.of_user().size("kept") <= 2_500_000
    assert built.builds() == [one, two, three, two]


def test_a_pull_request_that_is_long_over_loses_its_folders(built):
    base, head = built.commit(1), built.commit(2)
    built.measure(base, head, "pr-1")
    for folder in Store.of_user().root.glob("*/*/*"):
        os.utime(folder, (0, 0))
    built.measure(None, base)
    scopes = (each for each in Store.of_user().root.glob("*/*/*") if each.is_dir())
    assert {each.name for each in scopes} == {"main", "local"}


def full(*_, **__):
    raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.mark.parametrize("when", ["from the start", "no folder", "in the build", "in keeping"])
def test_a_full_disk_costs_the_cache_and_not_the_run(built, monkeypatch, tmp_path, when):
    build = "./build.sh"
    if when == "from the start":
        monkeypatch.setattr(Store, "free_bytes", 0)
    elif when == "no folder":
        (tmp_path / "file").touch()
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    elif when == "in the build":
        build += "; case $PWD in */work/*) echo x > /dev/full;; esac"
    else:
        monkeypatch.setattr(archives.Path, "replace", full)
    base, head = built.commit(1, config=built.config(build=build)), built.commit(2)
    assert built.values(base, head) == [1, 2]
    assert any(" kept" in warning for warning in built.comparison.warnings)
    assert Store.of_user().size("kept") == 0


@pytest.mark.slow
def test_a_kill_at_any_step_leaves_nothing_wrong(built):
    """The steps are those that change the store: each process, rename and removal."""
    run = "echo kernel > ~/jit; ./program"
    commit = built.commit(7, config=built.config(run))
    root = Store.of_user().root
    for step in count():
        if (child := os.fork()) == 0:
            try:
                die_at(step, root)
                built.measure(None, commit)
            finally:
                os._exit(0)
        killed = os.WIFSIGNALED(os.waitpid(child, 0)[1])
        assert built.values(None, commit)[1] == 7
        assert [path.name for path in (root / "work").iterdir()] == [".lock"]
        if not killed:
            assert step >= 8
            return
        empty(root)


def die_at(step, root):
    steps = count()

    def watch(event, arguments):
        changing = event in ("subprocess.Popen", "os.rename", "shutil.rmtree")
        if changing and f"{root}/" in str(arguments) and next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(watch)
