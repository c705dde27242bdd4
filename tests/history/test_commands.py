import csv
import io
import json
import shutil
from pathlib import Path

import pytest

from bot.history.repo_url import web_address
from bot.results import Machine
from tests.support.history import BRANCH, add_origin, clone, make_run, save, stored

VERSION_1 = Path(__file__).with_name("version1")
ONE, TWO = "1" * 40, "2" * 40


def entry(commit, tool, *benches, day=0):
    fields = ("name", "value", "unit", "range")
    return {
        "commit": {"id": commit},
        "date": 1_700_000_000_000 + day * 86_400_000,
        "tool": tool,
        "benches": [dict(zip(fields, bench, strict=False)) for bench in benches],
    }


def data_js(entries, prefix="window.BENCHMARK_DATA = "):
    return prefix + json.dumps({"lastUpdate": 1, "entries": entries}, indent=2)


def saved_run(results, **fields):
    run = {"name": "Nightly", "git_hash": "abc1234", "date": "2025-04-04T00:44:05+00:00"}
    return json.dumps(json.dumps({"results": results, **run, **fields}))


def imported(project, text, *options):
    project.write({"old.json": text})
    done = project.benchbot("history", "import", "old.json", *options)
    assert done.returncode == 0, done.stderr
    return stored(project)[0]


def rows(run):
    return {
        (key.suite, key.name, key.metric): (pytest.approx(value), row.unit, row.better)
        for key, (row, value) in run.values().items()
    }


def test_each_tools_habits_in_data_js_are_undone(project):
    repeated = [("a", n, "ns/iter") for n in (10, 11, 30)]
    aggregates = [(f"{n}_{kind}", 7, "us/iter") for n in "ab" for kind in ("mean", "stddev", "cv")]
    go = [("B", 5, "ns/op\t 4 hits"), ("B - ns/op", 5, "ns/op"), ("B - hits", 4, "hits")]
    entries = {
        "C++": [entry(ONE, "googlecpp", *repeated, *aggregates, ("row_mean", 1, "s/iter"))],
        "Go": [entry(ONE, "go", *go)],
        "Python": [entry(ONE, "pytest", ("t", 250, "iter/sec", "stddev: 0.1"))],
        "Own": [entry(ONE, "customBiggerIsBetter", ("score", "80", "points", "± 5%"))],
    }
    (run,) = imported(project, data_js(entries))
    assert rows(run) == {
        ("C++", "a", "time"): (11e-9, "s", "lower"),
        ("C++", "b", "time"): (7e-6, "s", "lower"),
        ("C++", "row_mean", "time"): (1, "s", "lower"),
        ("Go", "B", "time"): (5e-9, "s", "lower"),
        ("Go", "B", "hits"): (4, "hits", "lower"),
        ("Python", "t", "time"): (0.004, "s", "lower"),
        ("Own", "score", "value"): (80, "points", "higher"),
    }
    assert run.benchmarks[-1].rows[0].bounds == (76, 84)


def test_a_data_js_that_has_grown_adds_only_its_new_runs(project):
    commits = ONE, TWO, TWO
    entries = [
        entry(sha, "cargo", ("a", day + 1, "ns"), day=day) for day, sha in enumerate(commits)
    ]
    imported(project, data_js({"Old": entries[:2]}), "--suite", "Old=s/b")
    runs = imported(project, "\ufeff" + data_js({"Old": entries}, ""), "--suite", "Old=s/b")
    assert [(run.name, run.commit, run.benchmarks[0].target) for run in runs] == [
        ("main", commit, ("s", "b", "")) for commit in commits
    ]


def test_the_repository_is_kept_without_its_token_and_makes_no_run_new(project):
    entries = [entry(sha, "cargo", ("a", 1, "ns"), day=day) for day, sha in enumerate((ONE, TWO))]
    imported(project, data_js({"Old": entries[:1]}))
    grown = {"repoUrl": "https://me:secret@example.com/a/b.git", "entries": {"Old": entries}}
    runs = imported(project, json.dumps(grown))
    assert [run.repo_url for run in runs] == [None, "https://example.com/a/b"]


def test_a_saved_run_keeps_its_name_commit_suite_and_driver(project):
    commit = project.commit()
    origin = add_origin(project)
    result = {"label": "Sum", "value": 2, "unit": "bw GB/s", "lower_is_better": True, "suite": "C"}
    text = saved_run([result], git_hash=commit[:9], compute_runtime="25.05", github_repo="a/b")
    project.write({"old/a.json": text, "old/b.json": saved_run([])})
    done = project.benchbot("history", "import", "old", "--runner", "pvc", "--push")
    assert "Imported 1 run" in done.stdout
    assert "1 without results left out" in done.stdout
    (run,), _ = stored(clone(origin))
    assert (run.name, run.runner, run.commit) == ("Nightly", "pvc", commit)
    assert (run.machine, run.repo_url) == (Machine(driver="25.05"), "https://github.com/a/b")
    assert rows(run) == {("C", "Sum", "value"): (2e9, "B/s", "higher")}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (data_js({"s": [entry(ONE, "go")]})[:-9], [], "bad.js is not a valid data.js"),
        (data_js({"s": [{"date": 1}]}), [], "entries.s.0.commit"),
        ("name,value", [], "bad.js is neither"),
        (saved_run([], date="soon"), [], "no valid `date`"),
        (data_js({}), ["--suite", "Goood=a/b"], "did you mean 'Good'"),
    ],
    ids=range(5),
)
def test_one_bad_file_stops_the_whole_import(project, text, options, message):
    good = data_js({"Good": [entry(ONE, "go", ("a", 1, "ns/op"))]})
    project.write({"good.js": good, "bad.js": text})
    done = project.benchbot("history", "import", "good.js", "bad.js", *options)
    assert done.returncode == 2
    assert message in done.stderr
    assert stored(project) == ([], [])


def test_exported_names_stay_text_in_a_spreadsheet(project):
    names = ["=1+1", " @SUM(A1)", "a;-2", 'x,"y"\nz']
    save(project, [make_run(dict.fromkeys(names, -1.5))])
    table = list(csv.DictReader(io.StringIO(project.benchbot("history", "export").stdout)))
    assert [line["name"] for line in table] == ["'=1+1", "' @SUM(A1)", "a;'-2", 'x,"y"\nz']
    assert {(line["value"], line["gpu"]) for line in table} == {("-1.5", "MI300X")}


def test_list_chooses_by_name_and_count_and_push_publishes(project):
    project.commit()
    origin = add_origin(project)
    save(project, [make_run({"a": 1, "b": 2}, day) for day in range(3)])
    save(project, [make_run({"a": 1}, 9)], name="v1")
    assert "Pushed 4 new runs" in project.benchbot("history", "push").stdout
    listed = clone(origin).benchbot("history", "list", "--name", "main", "--last", 1).stdout
    assert listed.splitlines()[1:] == [
        "2025-01-03 00:00  main  default  0000003ccc  2     0         MI300X"
    ]


def test_a_version_1_history_stays_readable(project):
    shutil.copytree(VERSION_1, project.path, dirs_exist_ok=True)
    project.commit()
    project.git("branch", BRANCH)
    runs, warnings = stored(project)
    assert warnings == []
    assert [run.name for run in runs] == ["main", "main", "v1.0"]
    assert [rows(run)["kernels", "copy", "time"][0] for run in runs] == [0.002, 0.003, 0.003]
    assert [each.benchmark for each in runs[2].benchmarks if each.failures] == ["broken"]


def test_save_and_compare_meet_in_benchbot_run(project):
    config = {"suites": {"s": {"benchmarks": {"b": {"run": "cat result.json"}}}}}
    for value in (1, 2):
        row = {"name": "a", "unit": "B", "value": value, "exact": True}
        project.commit({"result.json": json.dumps([row])}, config)
    project.benchbot("run", "--base", "HEAD~", "--head", "HEAD~", "--save", "old")
    assert project.run("--compare", "old").rows["a"]["values"] == [1, 2, 1]


def test_the_dashboard_replaces_its_own_files_and_no_other_page(project):
    save(project, [make_run({"a": 1})])
    project.write({"site/data/row-7.js": "stale", "site/data/mine.js": "", "own/index.html": "Hi"})
    for _ in range(2):
        assert project.benchbot("dashboard", "--output", "site").returncode == 0
    names = {path.name for path in (project.path / "site/data").iterdir()}
    assert names == {"index.js", "row-0.js", "runs-0-0.js", "mine.js"}
    assert "another site's page" in project.benchbot("dashboard", "--output", "own").stderr
    assert (project.path / "own/index.html").read_text() == "Hi"


@pytest.mark.parametrize(
    ("remote", "expected"),
    [
        ("https://user:secret@example.com/a/b.git", "https://example.com/a/b"),
        ("git@example.com:a/b.git", "https://example.com/a/b"),
        ("ssh://git@example.com:22/a/b", "https://example.com/a/b"),
        ("/srv/b.git", None),
        ("javascript:alert(1)", None),
    ],
)
def test_commits_link_to_the_web_without_credentials(remote, expected):
    assert web_address(remote) == expected


@pytest.mark.parametrize("date", ["0001-01-01T00:00:00+05:00", "0001-01-01T00:00:00"])
def test_a_run_dated_in_the_year_1_is_read_or_passed_over(project, date):
    project.commit()
    save(project, [make_run({"a": 1 + day // 8}, day, "a" * 39 + f"{day:x}") for day in range(16)])
    project.git("switch", "--quiet", BRANCH)
    files = sorted(project.path.glob("runs/**/*.json"))
    for path in files[8:10]:
        path.write_text(json.dumps(json.loads(path.read_text()) | {"date": date}))
    project.commit()
    for command in ["changes"], ["changes", files[0].parent], ["history", "list"], ["dashboard"]:
        done = project.benchbot(*command)
        assert (done.returncode, "out of range" in done.stderr) == (0, "+" in date)
