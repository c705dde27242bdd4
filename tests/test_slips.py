"""A new user's slips get a message that names the cure, and no false alarm."""

import json

import pytest

from bot.config import parse_config
from bot.errors import InputError
from bot.results import Machine

SUITES = {"gemm": {"benchmarks": {"sgemm": {"run": "true", "format": "time"}}}}


def test_doctor_names_globs_that_fit_nothing(project):
    rows = [{"suite": "gem"}, {"benchmark": "?gemm", "gpu": "mi3*"}, {"runner": "defualt"}]
    budgets = [{"gpu": "gfx9422", "max": 1}, {"gpu": "gfx906", "max": 1}]
    runners = {"default": {"gpus": 0}}
    project.write(config={"runners": runners, "suites": SUITES, "rows": rows, "budgets": budgets})
    done = project.benchbot("doctor", "--json")
    cures = [each["message"].partition("; ")[2] for each in json.loads(done.stdout)["problems"]]
    assert (done.returncode, cures[1:]) == (0, ["did you mean 'default'?", "did you mean 'gemm'?"])
    assert cures[0].startswith("the nearest are gfx942,")


def test_a_run_warns_of_a_misspelt_gpu_and_its_report_is_no_result_file(project):
    budgets = [{"gpu": "MI30X", "max": 1}]
    project.write(config={"suites": SUITES, "budgets": budgets, "rounds": {"max": 1}})
    project.commit()
    project.benchbot("run", "--in-place", "--output", "out")
    assert "nearest are MI350X, MI308X, MI300X" in (project.path / "out/report.json").read_text()
    done = project.benchbot("compare", "out/report.json", "out/report.json")
    assert (done.returncode, "runs/*.json" in done.stderr) == (2, True)


def test_a_section_that_is_given_one_value_names_its_keys():
    with pytest.raises(InputError, match=r"c.yml:1: rounds: .* keys are: min, max, warmup, time"):
        parse_config(b"rounds: 5", "c.yml")


def test_hardware_that_is_not_named_is_unknown_and_not_a_missing_gpu():
    gpu = Machine(gpu="MI300X", gpus=1)
    assert Machine().hardware_differences(gpu) == gpu.hardware_differences(Machine()) == []
    assert Machine(cpu="EPYC").hardware_differences(gpu) == ["gpus 0 → 1"]


def test_a_filter_that_overflows_is_refused(project):
    project.commit(config={"suites": {"s": {"benchmarks": {"b": {"run": "true"}}}}})
    done = project.benchbot("run", "--base", "HEAD", "--filter", "a{99999999999999999999}")
    assert (done.returncode, "is not a regular expression" in done.stderr) == (2, True)
