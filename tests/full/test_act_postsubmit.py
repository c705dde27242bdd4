"""The shipped postsubmit workflow, unedited, under act."""

import json

from tests.support import kernels
from tests.support.act import act, shipped_workflow
from tests.support.github import serve
from tests.support.github.description import github_description
from tests.support.history import stored
from tests.support.project import Project

PROGRAM = r"""
#include <stdio.h>
#include <time.h>

int main(void) {
  volatile unsigned value = 1;
  clock_t start = clock();
  for (long i = 0; i < STEPS; ++i) value = value * 31 + i;
  double seconds = (double)(clock() - start) / CLOCKS_PER_SEC;
  printf("[{\"name\": \"chain\", \"unit\": \"s\", \"value\": %f}]\n", seconds);
}
"""


def program(steps):
    return {"chain.c": PROGRAM.replace("STEPS", str(steps))}


def push(hub):
    run = act(hub, hub.pushed(), "postsubmit.yml")
    assert run.status == 0, run.log
    (row,) = json.loads((run.artifacts / "benchbot-report-1/report.json").read_text())["rows"]
    return row


def test_a_slowed_build_is_stored_confirmed_and_told_once(project, tmp_path):
    suite = {"build": "gcc -O2 chain.c -o chain", "benchmarks": {"chain": {"run": "./chain"}}}
    config = kernels.config(suites={"c": suite}, threshold="100%", rounds={})
    with serve(project, tmp_path / "github", description=github_description()) as hub:
        first = hub.commit_to_main(program(3_000_000) | shipped_workflow("postsubmit.yml"), config)
        assert push(hub)["verdict"] == "new"

        guilty, innocent = hub.open_pull(program(60_000_000)), hub.open_pull({"README": "Words"})
        slow = hub.merge(guilty)
        row = push(hub)
        assert (row["verdict"], row["confirmed"]) == ("regressed", True)
        (comment,) = hub.said(guilty)
        assert all(word in comment for word in ("chain", "interleaved", slow))
        assert hub.states(slow) == {"benchbot/c": "failure", "benchbot": "failure"}

        last = hub.merge(innocent)
        push(hub)
        assert (hub.said(guilty), hub.said(innocent), hub.issues) == ([comment], [], [])
        assert hub.states(last)["benchbot"] == "success"
        assert [run.commit for run in stored(Project(hub.bare))[0]] == [first, slow, last]
