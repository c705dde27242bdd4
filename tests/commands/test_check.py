import json

import pytest

from bot.config import parse_config
from bot.config.rewrite import rewrite_budgets
from bot.errors import InputError
from tests.support.project import CONFIG

BUDGETS = """\
# Limits für SDXL.
Budgets:
  - {row: unet,   gpu: gfx90a, max: 900 ms}   # the old chip
  - {row: unet,   gpu: gfx942, max: 300 ms}

  - row: binary
    MAX: "2000000 B"  # compressed
  - row: dispatches
    equals: &count 1700
"""
TWO_BENCHMARKS = """\
budgets:
  - {benchmark: unet, metric: time, max: 370 ms}
  - {benchmark: clip, metric: time, max: 15 ms}
"""


def results(**rows):
    return json.dumps([{"name": name, "value": v, "unit": u} for name, (v, u) in rows.items()])


def timed(milliseconds):
    return json.dumps([{"name": "main", "metric": "time", "value": milliseconds, "unit": "ms"}])


@pytest.fixture
def sdxl(project):
    measured = results(unet=(342, "ms"), binary=(2073609, "B"), dispatches=(1714, "count"))
    project.write({CONFIG: BUDGETS, "r.json": measured})
    return project


def test_broken_budgets_fail_and_show_the_lines_to_paste(sdxl):
    outcome = sdxl.report("check", "r.json", "--gpu", "mi300x")
    assert outcome.status == 1
    assert [each["passed"] for each in outcome.report["budgets"]] == [False] * 3
    assert "- {gpu: gfx942, row: unet, max: 376 ms}" in outcome.comment


def test_update_changes_the_limits_of_this_chip_and_nothing_else(sdxl):
    done = sdxl.benchbot("check", "r.json", "--gpu", "gfx942", "--update", "--headroom", "10%")
    assert done.returncode == 0
    assert "budget 3: max 2000000 B → 2280000 B" in done.stdout
    expected = BUDGETS.replace("300 ms", "376 ms").replace("2000000", "2280000")
    assert (sdxl.path / CONFIG).read_text() == expected.replace("1700", "1714")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_config_saved_on_windows_stays_as_it_was_saved(encoding, tmp_path):
    data = BUDGETS.replace("\n", "\r\n").encode(encoding)
    new = parse_config(data, "c.yml").budgets[1].model_copy(update={"max": "376 ms"})
    expected = BUDGETS.replace("\n", "\r\n").replace("300", "376").encode(encoding)
    file = tmp_path / "c.yml"
    file.write_bytes(data)
    rewrite_budgets(file, {1: new})
    assert file.read_bytes() == expected


@pytest.mark.parametrize("second", ["{row: b, max: *limit}", "{<<: *first, row: b}"])
@pytest.mark.parametrize("number", [0, 1])
def test_a_limit_that_another_budget_shares_is_not_rewritten(second, number, tmp_path):
    data = f"budgets: [&first {{row: a, max: &limit 1 s}}, {second}]".encode()
    new = parse_config(data, "c.yml").budgets[number].model_copy(update={"max": "2 s"})
    file = tmp_path / "c.yml"
    file.write_bytes(data)
    with pytest.raises(InputError, match=r"is unchanged: .* anchor"):
        rewrite_budgets(file, {number: new})
    assert file.read_bytes() == data


def test_budgets_that_wait_for_a_gpu_name_are_not_passed_over_in_silence(sdxl):
    assert "Some budgets were not checked" in sdxl.benchbot("check", "r.json").stdout
    sdxl.write(config={"budgets": [{"gpu": "gfx942", "max": "1 s"}]})
    done = sdxl.benchbot("check", "r.json")
    assert done.returncode == 2
    assert "--gpu NAME" in done.stderr


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--gpu", "MI300"], "did you mean 'MI300X'"),
        (["--runner", "lab"], "there is no runner 'lab'"),
        (["--headroom", "5%"], "without --update"),
        (["--update", "--headroom", "10"], "not a percentage"),
    ],
)
def test_bad_arguments_change_nothing(sdxl, args, cause):
    done = sdxl.benchbot("check", "r.json", *args)
    assert (done.returncode, (sdxl.path / CONFIG).read_text()) == (2, BUDGETS)
    assert cause in done.stderr


def test_a_file_that_could_be_either_benchmarks_must_be_named_for_one(project):
    files = {"out.json": timed(342), "unet.json": timed(342), "clip.json": timed(20)}
    project.write({CONFIG: TWO_BENCHMARKS, **files})
    assert "(clip, unet); say which" in project.benchbot("check", "out.json").stderr
    assert project.benchbot("check", "out.json", "--benchmark", "unet").returncode == 0
    found = project.report("check", "unet.json", "clip.json").report["budgets"]
    assert {each["benchmark"]: each["passed"] for each in found} == {"unet": True, "clip": False}


def test_a_budget_that_matches_no_row_of_the_files_fails(project):
    project.write(
        {"r.json": timed(1)}, {"budgets": [{"benchmark": "b", "row": "gone", "max": "1 s"}]}
    )
    done = project.benchbot("check", "r.json")
    assert done.returncode == 1
    assert "matches no row" in done.stdout
    assert "--benchmark NAME" in done.stdout


def test_a_run_is_held_to_its_budgets_and_can_be_checked_again(project):
    budgets = [{"row": "main", "max": "370 ms"}, {"gpu": "gfx942", "max": "1 ms"}]
    suites = {"s": {"baseline": "none", "benchmarks": {"b": {"run": "cat r.json"}}}}
    project.commit({"r.json": timed(400)}, {"suites": suites, "budgets": budgets})
    project.commit()
    outcome = project.run()
    assert outcome.status == 1
    assert "the budgets for gfx942 were not checked" in outcome.done.stdout
    saved = outcome.folder / "runs/head.json"
    assert project.benchbot("check", saved, "--update").returncode == 0
    assert "max: 440 ms" in (project.path / CONFIG).read_text()


def test_a_misspelt_gpu_is_named_and_a_full_name_is_understood(sdxl):
    sdxl.write({CONFIG: BUDGETS.replace("gfx90a", "MI30X")})
    report = sdxl.report("check", "r.json", "--gpu", "AMD Instinct MI300X").report
    (warning,) = report["warnings"]
    assert ("'MI30X'" in warning, "MI300X" in warning) == (True, True)
    assert len(report["budgets"]) == 3


def test_a_chip_that_is_not_known_yet_has_its_budgets(sdxl):
    sdxl.write({CONFIG: BUDGETS.replace("gfx90a", "MI900X")})
    report = sdxl.report("check", "r.json", "--gpu", "AMD Instinct MI900X").report
    assert (report["warnings"], report["budgets"][0]["passed"]) == ([], True)


def custom(*words):
    formats = {word: {"regex": rf"{word} (?P<value>\d+) (?P<unit>ms)"} for word in words}
    benchmarks = {word: {"run": "true", "format": spec} for word, spec in formats.items()}
    return {"suites": {"s": {"benchmarks": benchmarks}}, "budgets": [{"max": "5 ms"}]}


@pytest.mark.parametrize(("benchmark", "status"), [("quick", 0), ("slow", 1)])
def test_a_file_is_read_in_its_benchmarks_format(project, benchmark, status):
    project.write({"out.txt": "quick 1 ms, slow 9 ms"}, config=custom("quick", "slow"))
    assert project.benchbot("check", "out.txt", "--benchmark", benchmark).returncode == status


@pytest.mark.parametrize("command", [["check"], ["parse"], ["compare", "known.json"]])
def test_the_only_custom_format_reads_what_no_other_does(project, command):
    files = {"out.txt": "quick 1 ms", "known.json": results(result=(1, "ms"))}
    project.write(files, config=custom("quick"))
    assert project.benchbot(*command, "out.txt").returncode == 0
