"""`benchbot parse`, as a user runs it."""

import json

from tests.support.formats import SAMPLES
from tests.support.project import benchbot


def test_json_has_the_public_fields_and_follows_the_configs_rows(project):
    rules = [{"row": "load", "better": "lower", "unit": "ms"}, {"row": "unet", "ignore": True}]
    rules.append({"row": "link", "rename": "net"})
    project.write(config={"rows": rules})
    done = project.benchbot("parse", SAMPLES / "custom-json.json", "--json")
    inexact = {"metric": "value", "exact": False}
    assert json.loads(done.stdout) == {
        "version": 1,
        "format": "custom-json",
        "rows": [
            {"name": "net", "unit": "bit/s", "better": "higher", "value": 12.5e9, **inexact},
            {"name": "load", "unit": "s", "better": "lower", "value": 0.05, **inexact},
        ],
        "failures": [{"name": "vae", "metric": "time", "reason": "the value is missing"}],
    }


def test_the_table(tmp_path):
    assert benchbot("parse", SAMPLES / "workload", cwd=tmp_path).stdout.splitlines()[:4] == [
        "rocprof-workload: 4 rows, on MI300X",
        "Name               Metric             Value  Better",
        "axpy(float*, int)  time            7.001 µs  lower",
        "device 0           HBMBw         1.401 TB/s  higher  1.399 TB/s to 1.401 TB/s",
    ]


def test_a_regex_can_be_tried_and_its_names_stay_text(tmp_path):
    (tmp_path / "log").write_text("::error::x took 5\n")
    spec = "{regex: '(?P<name>.+) took (?P<value>.+)'}"
    last = benchbot("parse", "log", "--format", spec, cwd=tmp_path).stdout.splitlines()[-1]
    assert last.split() == [":", ":error::x", "value", "5", "unknown"]


def test_a_unit_and_a_label_stay_text(tmp_path):
    entry = {"name": "a", "unit": "##[error]x", "value": 1, "labels": {"k": "##[error]y"}}
    (tmp_path / "out.json").write_text(json.dumps([entry]))
    last = benchbot("parse", "out.json", cwd=tmp_path).stdout.splitlines()[-1]
    assert last.split() == ["a", "value", "1", "##", "[error]x", "unknown", "k=##", "[error]y"]


def test_bad_input_is_exit_status_2(tmp_path):
    (tmp_path / "log").write_text("no numbers here\n")
    done = benchbot("parse", "log", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (2, "")
    assert "log: no results found" in done.stderr
