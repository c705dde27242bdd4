import json

import pytest

from bot.config import Config, load_config, parse_config
from bot.config.document import MAX_BYTES
from bot.errors import InputError
from bot.git import CommitFiles, Repo
from bot.results import Machine, Place
from tests.support.project import CONFIG

MAIN = """\
include: ["projects/*/benchbot.yml"]
runners: {mi300: {}}
presets: {quick: [scan]}
Rows: [{row: main}]
suites:
  gemm: {benchmarks: {b: {run: x}}}
"""
SCAN = "suites:\n  scan:\n    runners: mi300\n    benchmarks: {b: {run: x}}\nrows: [{row: scan}]\n"
PART = "projects/scan/benchbot.yml"


@pytest.fixture(params=["working tree", "commit"])
def read(request, project):
    def reader(files):
        commit = project.commit({CONFIG: MAIN, PART: SCAN, **files})
        if request.param == "working tree":
            return load_config(project.path / CONFIG)
        repo = Repo(project.path)
        return parse_config(repo.read(commit, CONFIG), CONFIG, CommitFiles(repo, commit))

    return reader


def test_included_entries_follow_the_main_files_own(read):
    config = read({"projects/a/benchbot.yml": "rows: [{row: a}]", "projects/a/b/benchbot.yml": "?"})
    assert list(config.suites) == ["gemm", "scan"]
    assert [rule.row for rule in config.rows] == ["main", "a", "scan"]


def test_a_projects_rules_and_budgets_hold_only_for_its_own_suites(read):
    rules = "rows: [{suite: '*', ignore: true}]\nbudgets: [{max: 1 s}]"
    config = read({PART: SCAN.replace("rows: [{row: scan}]", rules)})
    for each in config, Config.model_validate_json(config.model_dump_json()):
        places = [Place("mi300", suite, "b") for suite in ("scan", "gemm")]
        assert [each.row_settings(p, Machine())("k", "time").ignore for p in places] == [
            True,
            False,
        ]
        assert list(map(each.budgets[0].selects_place, places)) == [True, False]


@pytest.mark.parametrize("glob", ["**/benchbot.yml", "./projects/**", "projects/s**/*.yml", PART])
def test_other_globs(read, glob):
    main = MAIN.replace("projects/*/benchbot.yml", glob)
    assert list(read({CONFIG: main}).suites) == ["gemm", "scan"]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({PART: SCAN + "runners: {own: {}}"}, f"{PART}:6: runners: an included file may have only"),
        (
            {PART: SCAN.replace("row: scan", "suite: gemm")},
            f"{PART}:5: rows.0: this holds for none",
        ),
        ({PART: SCAN + "Data_Branch: x"}, f"{PART}:6: Data_Branch: an included file may have only"),
        ({PART: SCAN + "include: x"}, f"{PART}:6: include: an included file may have only"),
        ({PART: SCAN.replace("run: x", "rn: x")}, f"{PART}:4: suites.scan.benchmarks.b: unknown"),
        ({PART: SCAN.replace("mi300", "mi30")}, f"{PART}:3: suites.scan.runners: there is no run"),
        ({PART: SCAN.replace("scan:", "gemm:")}, f"{PART}:2: suites.gemm: .*has this suite too"),
        ({CONFIG: MAIN.replace("run: x", "rn: x")}, f"{CONFIG}:6: suites.gemm.benchmarks.b: unk"),
        ({CONFIG: MAIN.replace("projects", "../projects")}, ":1: include.0: .* leaves the repos"),
        ({CONFIG: MAIN.replace("projects", "/etc")}, ":1: include.0: .* leaves the repository"),
        ({CONFIG: MAIN.replace("projects", "project")}, ":1: include.0: no file matches"),
        (
            {f"projects/{n}/benchbot.yml": "rows: []\n#" + "x" * (MAX_BYTES // 2) for n in "ab"},
            "projects/b/benchbot.yml: a config may have .* bytes at most",
        ),
    ],
)
def test_errors_name_the_file_and_the_line(read, files, message):
    with pytest.raises(InputError, match=message):
        read(files)


def test_a_link_cannot_leave_the_repository(read, project, tmp_path):
    (tmp_path / "outside.yml").write_text("rows: []")
    (project.path / "projects/link").mkdir(parents=True)
    (project.path / "projects/link/benchbot.yml").symlink_to(tmp_path / "outside.yml")
    with pytest.raises(InputError, match="is a link to no file of the repository"):
        read({})


def test_a_budget_is_updated_in_its_own_file(project):
    files = {
        CONFIG: MAIN + "budgets: [{row: a, max: 10 ms}]",
        PART: SCAN + "budgets: [{row: b, max: 10 ms}]  # why",
        "r.json": json.dumps(
            [{"name": n, "unit": "ms", "value": v} for n, v in [("a", 20), ("b", 40)]]
        ),
    }
    project.commit(files)
    assert project.benchbot("check", "r.json", "--update", "--headroom", "0").returncode == 0
    assert (project.path / CONFIG).read_text().endswith("{row: a, max: 20 ms}]")
    assert (project.path / PART).read_text().endswith("{row: b, max: 40 ms}]  # why")
