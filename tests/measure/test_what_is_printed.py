"""What a launch says beside its values: signs of failure on either stream, and labels."""

import json

from bot.measure.rounds.launch import Launch
from bot.measure.rounds.samples import SampleLog
from bot.results import BenchmarkRun, Row
from tests.support.formats import SAMPLES
from tests.support.standins import config

COMPLAINT = "Validation failed on a[]. Average error 0.5"


def test_a_failed_verification_is_seen_wherever_it_is_printed(project):
    table = SAMPLES / "babelstream.csv"
    noise = "yes loading | head -c 200000 >&2 || true"
    benchmarks = {
        "sound": f"cat {table}; echo 'warning: no errors' >&2",
        "stderr": f"{noise}; echo '{COMPLAINT}' >&2; {noise}; cat {table}",
        "file": {"run": f"cp {table} out.csv; echo '{COMPLAINT}'", "results": "out.csv"},
    }
    project.commit(config=config(benchmarks, rounds={"min": 2, "max": 2, "warmup": 0}))
    project.commit()
    failures = project.run().report["failures"]
    assert {each["benchmark"] for each in failures} == {"stderr", "file"}
    assert all(COMPLAINT in each["reason"] for each in failures)


def test_labels_are_stored_and_one_that_changed_is_shown(project):
    table = "m,kernel,us\n1,tuned_a,5\n32,{},{}\n".format
    columns = {"name": "m", "value": "us", "labels": ["kernel"]}
    benchmark = {"run": "cat table.csv", "format": {"csv": columns}}
    project.commit({"table.csv": table("tuned_b", 9)}, config({"gemm": benchmark}))
    project.commit({"table.csv": table("fallback", 27)})
    outcome = project.run()
    assert outcome.rows["m=32"]["labels"] == {"kernel": ["tuned_b", "fallback"]}
    assert "kernel `tuned_b` → `fallback`" in outcome.comment
    assert "kernel tuned_b → fallback" in outcome.done.stdout
    assert "→ `tuned_a`" not in outcome.comment
    stored = [json.loads(path.read_text()) for path in outcome.folder.glob("runs/*head*.json")]
    assert stored[0]["benchmarks"][0]["rows"][1]["labels"] == {"kernel": "fallback"}


def test_a_label_that_differs_between_launches_lists_what_it_was():
    log = SampleLog(BenchmarkRun("s", "b", rounds=0))
    for kernel in "bab":
        row = Row("gemm", "time", "s", "lower", 1.0, labels={"kernel": kernel, "split": "2"})
        log.add_round(Launch([row]), filtered=False)
    assert log.run.rows[0].labels == {"kernel": "a or b", "split": "2"}
