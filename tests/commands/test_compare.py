"""`benchbot compare`."""

import json
import os
import pty
import subprocess
from pathlib import Path

import click
import pytest

from bot.commands.compare import labels_for
from tests.support.project import BENCHBOT
from tests.support.standins import RUN, config, costs


def rows(*entries):
    keys = "name", "value", "unit", "better"
    return json.dumps([dict(zip(keys, entry, strict=False)) for entry in entries])


def test_any_number_of_columns_matched_by_name_in_one_unit(project):
    project.write(
        {
            "a.json": rows(("copy", 50, "MB/s"), ("gemm", 2, "ms")),
            "b.json": rows(("gemm", 1000, "us"), ("copy", 0.14, "GB/s"), ("only b", 1, "s")),
            "c.json": rows(("gemm", 0.003, "s"), ("copy", 50000, "kB/s")),
        }
    )

    outcome = project.report("compare", "a.json", "b.json", "a.json", "c.json")

    assert [(c["label"], c["role"]) for c in outcome.report["columns"]] == [
        ("a", "reference"),
        ("b", "extra"),
        ("a (2)", "extra"),
        ("c", "candidate"),
    ]
    assert outcome.rows["copy"]["changes"][1:] == pytest.approx([1.8, 0, 0])
    assert outcome.rows["gemm"]["changes"][1:] == pytest.approx([-0.5, 0, 0.5])
    assert outcome.verdicts == {"gemm": "regressed", "copy": "unchanged", "only b": "incomparable"}
    assert not outcome.rows["gemm"]["confirmed"]
    assert outcome.status == 0


def test_every_row_without_a_verdict_has_its_reason(project):
    project.write(
        {
            "a.json": rows(("bits", 8, "Gbit/s"), ("gone", 1, "s"), ("odd", 1, "x"), ("0", 0, "B")),
            "b.json": rows(("bits", 1, "s"), ("added", 1, "s"), ("odd", 2, "x"), ("0", 1, "B")),
        }
    )

    outcome = project.report("compare", "a.json", "b.json")

    found = {name: (row["verdict"], row["reason"]) for name, row in outcome.rows.items()}
    assert found["bits"][0] == "incomparable"
    assert found["bits"][1].startswith("the units do not convert: 8.000 Gbit/s against 1.000 s; ")
    assert found["gone"] == ("missing", "a has this row and b does not")
    assert found["added"] == ("new", "a does not have this row")
    assert found["odd"][0] == "incomparable"
    assert "`better`" in found["odd"][1]
    assert (outcome.rows["0"]["values"], outcome.rows["0"]["change"]) == ([0, 1], None)
    assert "inf" not in outcome.comment.lower()


def test_rows_settings_apply(project):
    rules = [
        {"row": "tflops", "unit": "TFLOP/s"},
        {"row": "count", "better": "lower", "exact": True},
        {"row": "loose", "threshold": "50%", "group": "Loose ones"},
        {"row": "skip*", "ignore": True},
    ]
    files = {
        "a.json": rows(("tflops", 2, ""), ("count", 5, ""), ("loose", 10, "s"), ("skip", 1, "s")),
        "b.json": rows(("tflops", 1, ""), ("count", 6, ""), ("loose", 12, "s")),
    }
    project.write(files, {"rows": rules})

    outcome = project.report("compare", "a.json", "b.json")

    assert outcome.verdicts == {"tflops": "regressed", "count": "regressed", "loose": "unchanged"}
    assert (outcome.rows["tflops"]["values"], outcome.rows["tflops"]["unit"]) == (
        [2e12, 1e12],
        "FLOP/s",
    )
    assert (outcome.rows["count"]["confirmed"], outcome.status) == (True, 1)
    assert "Loose ones" in outcome.comment


def test_unconfirmed_regressions_fail_the_gate_on_request(project):
    files = {"a.json": rows(("k", 1, "s")), "b.json": rows(("k", 2, "s"))}
    project.write(files, {"fail-on": ["unconfirmed"]})

    assert project.report("compare", "a.json", "b.json").status == 1


def test_history_teaches_the_noise_and_a_bad_file_in_it_is_named(project):
    for night in range(20):
        loud = 100 + 15 * (night * 7 % 5 - 2)
        project.write(
            {f"h/{night}.json": rows(("loud", loud, "s"), ("quiet", 100 + night % 2 / 10, "s"))}
        )
    project.write(
        {
            "h/broken.json": "",
            "a.json": rows(("loud", 100, "s"), ("quiet", 100, "s")),
            "b.json": rows(("loud", 120, "s"), ("quiet", 120, "s")),
        }
    )

    outcome = project.report("compare", "a.json", "b.json", "--history", "h")

    assert outcome.verdicts == {"loud": "inconclusive", "quiet": "regressed"}
    assert outcome.status == 0
    assert "broken.json" in outcome.report["warnings"][0]


def test_saved_runs_compare_with_files_and_not_across_hardware(project):
    project.commit(costs(a=1), config({"b": RUN}))
    project.commit(costs(a=2))
    runs = project.run().folder / "runs"
    for side, gpu in ("base", "MI300X"), ("head", "MI325X"):
        run = json.loads((runs / f"{side}.json").read_text())
        run["machine"] |= {"gpu": gpu, "gpus": 1}
        project.write({f"{gpu}.json": json.dumps(run, indent=2, sort_keys=True)})
    project.write({"plain.json": rows(("a", 1, "ms"))})

    def verdicts(*files):
        return project.report("compare", *files).verdicts

    assert verdicts(runs / "base.json", runs / "head.json") == {"a": "regressed"}
    assert verdicts(runs / "head.json", "plain.json") == {"a": "improved"}
    assert verdicts("MI300X.json", "MI325X.json") == {"a": "incomparable"}


def test_a_terminal_without_unicode_gets_the_report(project):
    project.write({"a.json": rows(("naïve → k", 1, "us"))})

    command = [*BENCHBOT, "compare", "a.json", "a.json"]
    env = {**os.environ, "PYTHONIOENCODING": "latin-1"}

    printed = subprocess.check_output(command, cwd=project.path, env=env, encoding="latin-1")

    assert "naïve ? k" in printed


def test_a_time_that_fell_to_zero_fails(project):
    project.write({"a.json": rows(("k", 1, "ms")), "b.json": rows(("k", 0, "ms"))})

    outcome = project.report("compare", "a.json", "b.json")

    assert (outcome.verdicts, outcome.status) == ({"k": "failed"}, 1)


def test_a_narrow_terminal_keeps_figures_under_their_headings(project):
    name = "a_kernel_with_a_long_name<float, 256, true>/1048576"
    project.write({"a.json": rows((name, 1, "ms")), "b.json": rows((name, 1.5, "ms"))})
    screen, terminal = pty.openpty()
    env = {**os.environ, "COLUMNS": "80"}

    subprocess.run(
        [*BENCHBOT, "compare", "a.json", "b.json"], cwd=project.path, env=env, stdout=terminal
    )

    lines = click.unstyle(os.read(screen, 4096).decode()).splitlines()
    os.close(screen)
    os.close(terminal)
    assert lines[2:5] == [
        "           Benchmark         a         b  Change",
        f"regressed  {name}",
        "                      1.000 ms  1.500 ms  50.0% slower",
    ]


def test_a_bad_file_is_named(project):
    project.write({"a.json": rows(("k", 1, "s")), "b.json": '[{"name": "k", "val'})

    done = project.benchbot("compare", "a.json", "b.json")

    assert done.returncode == 2
    assert "b.json" in done.stderr


@pytest.mark.parametrize(
    ("paths", "labels"),
    [
        (["w/old/MI200", "w/new/MI200"], ["old", "new"]),
        (["x/a/r", "y/a/r", "y/b/r"], ["x/a", "y/a", "y/b"]),
        (["r", "r"], ["r", "r (2)"]),
        (["r.json", "r.csv"], ["r.json", "r.csv"]),
    ],
)
def test_labels_are_short_and_distinct(paths, labels):
    assert labels_for(list(map(Path, paths))) == labels
