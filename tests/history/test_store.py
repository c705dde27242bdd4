import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from bot.config import Config
from bot.errors import InputError, OutageError
from bot.git import GitError, Repo
from bot.history import open_history, publish, store, writing
from bot.history.layout import file_of
from bot.history.objects import add_files, list_files
from bot.history.remote import Remote, open_remote
from tests.support.history import BRANCH, add_origin, clone, make_run, save, stored
from tests.support.project import ROOT, Project

pytestmark = pytest.mark.slow

REF = f"refs/heads/{BRANCH}"
WRITER = """
import sys
from pathlib import Path
from tests.support.history import Project, make_run, save
save(Project(Path(sys.argv[1])), [make_run({"a": 1}, int(sys.argv[2]))], push=True)
"""
# Stands in for git. At the chosen call, it passes on half of the input and kills the writer.
KILLER = """#!/bin/sh
echo >> "$CALLS"
if [ "$(wc -l < "$CALLS")" -lt "$KILL_AT" ]; then exec "$REAL_GIT" "$@"; fi
cat > "$CALLS.input"
head -c "$(($(wc -c < "$CALLS.input") / 2))" "$CALLS.input" | "$REAL_GIT" "$@"
kill -9 0
"""


@pytest.fixture
def origin(project):
    project.commit({"file": "text"})
    return add_origin(project)


def start_writer(project, day, **options):
    command = [sys.executable, "-c", WRITER, project.path, str(day)]
    return subprocess.Popen(command, cwd=ROOT, **options)


def days(project):
    runs, warnings = stored(project)
    assert warnings == []
    return [run.date.timetuple().tm_yday - 1 for run in runs]


def test_a_run_comes_back_as_it_was_and_is_stored_once(project):
    run = make_run({"a \n'\"é": [1.5, None, 2.5]}, runner="größe+1")
    assert [store(Repo(project.path), BRANCH, [("v1.0", run)]) for _ in range(2)] == [1, 0]
    assert stored(project) == ([replace(run, name="v1.0")], [])


@pytest.mark.parametrize("name", ["", "..", "a/b", "-f", "a b", "a\n", "x" * 65])
def test_a_name_that_is_no_folder_name_is_refused(project, name):
    with pytest.raises(InputError, match="cannot name"):
        save(project, [make_run({"a": 1})], name=name)


def test_the_checkout_the_index_and_the_config_stay_as_they_are(project, origin):
    project.write({"file": "changed", "staged": "new"})
    project.git("add", "staged")

    def state():
        files = [
            (project.path / ".git" / name).read_bytes() for name in ("index", "config", "HEAD")
        ]
        return files, sorted(project.path.iterdir()), Repo(project.path).shallow

    before = state()
    save(project, [make_run({"a": 1})], push=True)
    assert days(project) == [0]
    assert state() == before


def test_a_branch_that_is_checked_out_is_refused(project, origin):
    with pytest.raises(InputError, match="checked out"):
        store(Repo(project.path), "main", [("main", make_run({"a": 1}))])


def test_local_and_remote_runs_are_read_together_and_push_joins_them(project, origin):
    other = clone(origin)
    save(other, [make_run({"a": 1}, 1)], push=True)
    save(project, [make_run({"a": 1}, 0), make_run({"a": 1}, 2)])
    assert (days(project), days(other)) == ([0, 1, 2], [1])
    assert [publish(Repo(project.path), BRANCH) for _ in range(2)] == [2, 0]
    assert days(other) == [0, 1, 2]


def test_reading_fetches_only_the_runs_that_are_read(project, origin, monkeypatch):
    save(project, [make_run({"a": day}, day) for day in range(50)], push=True)
    remotes, read = [], Remote.read
    monkeypatch.setattr(Remote, "read", lambda it, blobs: remotes.append(it) or read(it, blobs))
    with open_history(Repo(clone(origin).path), Config(), pytest.fail) as history:
        assert len(list(history.read(history.entries[-3:]))) == 3
        kinds = remotes[0].scratch.run("cat-file", "--batch-all-objects", "--batch-check")
    assert kinds.count(" blob ") == 3


def test_the_clones_and_the_callers_git_settings_reach_the_remote(project, origin):
    save(project, [make_run({"a": 1})], push=True)
    tip = origin.git("rev-parse", REF)
    setting = f"url.{origin.path}.insteadOf"
    given = {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": setting, "GIT_CONFIG_VALUE_0": "/by-env"}
    project.git("config", setting, "/by-config")
    for url in ("/by-env", "/by-config"):
        project.git("remote", "set-url", "origin", url)
        with open_remote(Repo(project.path, given)) as remote:
            assert remote.fetch_tip(BRANCH) == tip


def test_a_server_that_cannot_filter_serves_as_well(project, origin):
    other = clone(origin)
    other.git("config", f"url.{origin.path.as_uri()}.insteadOf", "/plain")
    other.git("remote", "set-url", "origin", "/plain")
    save(project, [make_run({"a": 1}, 0)], push=True)
    save(other, [make_run({"a": 1}, 1)], push=True)
    assert days(other) == days(origin) == [0, 1]


def test_files_that_cannot_be_read_are_reported_and_kept(project, origin):
    damaged, later = (file_of(make_run({"a": 1}, day), "main") for day in (1, 2))
    files = {
        damaged[0]: damaged[1][:40],
        later[0]: json.dumps({"version": 2, "rows": []}).encode(),
        "runs/notes.txt": b"Mine",
    }
    add_files(Repo(origin.path), REF, None, files)
    before = list_files(Repo(origin.path), REF)
    save(project, [make_run({"a": 1}, day) for day in (0, 1)], push=True)
    assert before.items() < list_files(Repo(origin.path), REF).items()
    runs, warnings = stored(clone(origin))
    assert len(runs) == 1
    expected = "runs/notes.txt", "is not a valid run", "has version 2; update benchbot"
    assert [part in said for part, said in zip(expected, warnings, strict=True)] == [True] * 3


def test_without_the_remote_local_runs_serve_but_none_is_an_error(project):
    project.git("remote", "add", "origin", project.path / "gone")
    with pytest.raises(OutageError, match="could not be read"):
        stored(project)
    save(project, [make_run({"a": 1})])
    runs, (warning,) = stored(project)
    assert len(runs) == 1
    assert "only the local ones are used" in warning


def test_a_refused_push_ends_soon_with_gits_words(project, origin, monkeypatch):
    monkeypatch.setattr(writing.time, "sleep", lambda _: None)
    origin.write({"hooks/pre-receive": "#!/bin/sh\necho >> tries; echo Protected; exit 1\n"})
    with pytest.raises(GitError, match="Protected"):
        save(project, [make_run({"a": 1})], push=True)
    assert len((origin.path / "tries").read_text()) == writing.MAX_REFUSALS
    assert days(project) == [0]


def test_twenty_writers_at_once_lose_no_run(origin):
    # Two writers a clone, so that they race for the local branch as well.
    clones = [clone(origin, f"clone{number}") for number in range(10)]
    writers = [start_writer(clones[day % 10], day) for day in range(20)]
    assert [writer.wait() for writer in writers] == [0] * 20
    assert days(origin) == list(range(20))


def test_a_writer_killed_at_any_git_command_leaves_a_readable_history(project, origin, tmp_path):
    save(project, [make_run({"a": 1}, 0)], push=True)
    Project(tmp_path).write({"bin/git": KILLER})
    env = {
        **os.environ,
        "PATH": f"{tmp_path / 'bin'}:{os.environ['PATH']}",
        "REAL_GIT": str(Path(project.git("--exec-path")) / "git"),
        "TMPDIR": str(tmp_path),
    }
    for day in range(1, 100):
        env |= {"CALLS": str(tmp_path / f"calls{day}"), "KILL_AT": str(day)}
        before = days(project)
        status = start_writer(project, day, env=env, start_new_session=True).wait()
        assert days(project) in (before, [*before, day])
        if status != -signal.SIGKILL:
            break
    assert (status, day > 10) == (0, True)
    assert days(origin) == days(project)
    origin.git("fsck", "--strict")
