"""A rule or a glob that matches nothing is probably a typo, and gets a warning."""

import json

from bot.compare.runs import compare_measurements
from bot.config import Config
from bot.results import Measurement, Target
from tests.support.history import make_run
from tests.support.standins import config, echo

ONCE = {"min": 1, "max": 1, "warmup": 0}
RULES = [
    {"row": "gem/*", "threshold": "10%"},
    {"row": "noise", "ignore": True},
    {"row": "noize", "ignore": True},
    {"row": "old", "rename": "new"},
    {"row": "gemm/*", "gpu": "MI300X", "threshold": "10%"},
]
IDLE = ["{row: gem/*}", "{row: noize}"]


def named(outcome, kind):
    warnings = outcome.report["warnings"]
    return [each for each in warnings if kind in each and "matches no" in each]


def test_a_run_warns_only_where_it_saw_all_that_a_rule_could_select(project):
    first = {
        "run": f"touch made; {echo(('gemm/1', 1), ('noise', 1))}",
        "artifacts": ["made", "*x"],
    }
    suite = {"paths": ["src/**", "scr/**", "!docs/**"]}
    rules = [*RULES, {"benchmark": "c", "threshold": "9%"}]
    settings = config({"a": first, "b": echo(("old", 1))}, suite, rows=rules, rounds=ONCE)
    project.commit({"src/a.c": ""}, settings)
    project.commit()

    outcome = project.run()

    assert outcome.status == 0
    for warning, rule in zip(named(outcome, "`rows`"), [*IDLE, "{benchmark: c}"], strict=True):
        assert rule in warning
    assert ["'scr/**'" in each for each in named(outcome, "`paths`")] == [True]
    assert ["'*x'" in each for each in named(outcome, "`artifacts`")] == [True]
    assert "'scr/**'" in project.benchbot("doctor").stdout
    assert not named(project.run("--benchmark", "a"), "`rows`")


def test_compare_warns_too(project):
    rows = [{"name": name, "unit": "ms", "value": 1} for name in ("gemm/1", "noise", "old")]
    project.write({"a.json": json.dumps(rows)}, {"rows": RULES})
    warnings = named(project.report("compare", "a.json", "a.json"), "`rows`")
    assert [rule in each for rule, each in zip(IDLE, warnings, strict=True)] == [True, True]


def test_a_rule_for_what_head_has_removed_gets_no_warning():
    rules = [{"benchmark": "gone"}, {"row": "stored"}, {"row": "typo"}]
    config = Config.model_validate({"rows": [rule | {"ignore": True} for rule in rules]})
    head, stored = make_run({"a": 1.0}), make_run({"a": 1.0, "stored": 1.0})
    measurement = Measurement(head, past=[stored], removed=[Target("s", "gone")], rules=[])
    (warning,) = compare_measurements([measurement], config).warnings
    assert "typo" in warning
