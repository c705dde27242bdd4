import re

import pytest
import yaml

# The build leaves a factor behind: 1.2 for the second of the two, as autotuning might.
BUILD = 'if mkdir "$FIRST" 2>/dev/null; then echo 1; else echo 1.2; fi > factor'
BENCH = """\
import json, os
with open(os.environ["FIRST"] + ".launches", "a") as launches:
    launch = launches.tell()
    launches.write(".")
wobble, factor = (-1, 0.4, 1, -0.5, 0, 0.7, -0.8)[launch % 7], float(open("factor").read())
print(json.dumps([
    {"name": "quiet", "unit": "ms", "value": 10 * (1 + 0.001 * wobble)},
    {"name": "loud", "unit": "ms", "value": 10 * (1 + 0.2 * wobble)},
    {"name": "tuned [a: #1]", "unit": "ms", "value": 10 * factor * (1 + 0.001 * wobble)},
    {"name": "size", "unit": "B", "value": 1000, "exact": True},
    {"name": "spills", "unit": "B", "value": int(factor > 1), "exact": True},
    {"name": "score", "unit": "points", "value": 3},
]))
"""


def config_for(project, build=BUILD, **suite):
    env = {"FIRST": str(project.path.parent / "first")}
    benchmarks = {"all": {"run": "python3 -IS bench.py"}}
    return {"suites": {"demo": {"build": build, "env": env, "benchmarks": benchmarks, **suite}}}


def figures(output, name):
    """The percentages of a row's line: noise, threshold, detectable change."""
    line = next(line for line in output.splitlines() if line.startswith(f"  {name} "))
    return [float(each) for each in re.findall(r"([\d.]+)%", line)]


@pytest.mark.slow
def test_shows_noise_detectable_change_and_cost(project):
    project.commit({"bench.py": BENCH}, config_for(project, "echo 1 > factor"))
    done = project.benchbot("calibrate")
    assert done.returncode == 0, done.stderr
    quiet, loud = figures(done.stdout, "quiet"), figures(done.stdout, "loud")
    assert quiet[0] < 0.2
    assert quiet[2] == pytest.approx(2, abs=0.1)
    assert 10 < loud[0] < 30
    assert loud[2] == pytest.approx(loud[0], rel=0.2)  # 30 rounds show about one spread
    assert re.search(r"size .* exact", done.stdout)
    assert re.search(r"score .* gets no verdict", done.stdout)
    assert "demo/all: 12 rounds" in done.stdout
    assert "A run will cost about" in done.stdout
    assert "rows:" not in done.stdout


@pytest.mark.slow
def test_pasted_thresholds_end_the_false_alarms(project):
    config = config_for(project)
    project.commit({"bench.py": BENCH}, config)
    output = project.benchbot("calibrate").stdout
    pasted = yaml.safe_load(output[output.index("\nrows:") :])
    cures = {rule["row"]: rule.get("threshold", "ignore") for rule in pasted["rows"]}
    assert cures.pop("tuned [a: #1]") in ("30%", "31%")
    assert cures == {"spills": "ignore"}

    project.commit(config={**config, **pasted})
    (project.path.parent / "first").rmdir()
    verdicts = project.run().verdicts
    assert verdicts["tuned [a: #1]"] == "unchanged"
    del verdicts["loud"]  # its wobble repeats, so some orders of the sides make a change of it
    assert not {"regressed", "improved"} & set(verdicts.values())


def test_measures_both_sides_of_an_uncommitted_suite_without_a_baseline(project):
    project.commit()
    config = config_for(project, "echo 1 > factor", baseline="none")
    project.write({"bench.py": BENCH}, {**config, "rounds": {"max": 3, "warmup": 0}})
    done = project.benchbot("calibrate", "--rounds", 4, "--suite", "demo")
    assert re.search(r"demo/all: 4 rounds .* about 3, and 3 at most", done.stdout)


def test_a_failed_build_is_shown_and_gets_no_advice(project):
    project.commit(config=config_for(project, "echo no compiler; exit 3"))
    done = project.benchbot("calibrate")
    assert done.returncode == 1
    assert "Failed: demo/all: build failed" in done.stdout
    assert "no compiler" in done.stdout
    assert "thresholds" not in done.stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [(["--suite", "dmeo"], "did you mean 'demo'"), (["--rounds", "2"], "3<=x<=1000")],
)
def test_bad_arguments_are_refused(project, args, message):
    project.commit(config=config_for(project))
    done = project.benchbot("calibrate", *args)
    assert done.returncode == 2
    assert message in done.stderr
