"""The workflows that the first release's `init` wrote, unedited, with today's action."""

from pathlib import Path

from tests.support.act import act
from tests.support.kernels import SLOW_GEMM

RELEASED = Path(__file__).with_name("released")


def test_they_report_on_a_pull_request_and_on_main(hub):
    hub.commit_to_main({f".github/workflows/{p.name}": p.read_text() for p in RELEASED.iterdir()})
    red = {"benchbot/gemm": "failure", "benchbot/scan": "success", "benchbot": "failure"}
    runs = [act(hub, hub.pushed(), "postsubmit.yml")]

    pull = hub.open_pull(SLOW_GEMM)
    runs.append(act(hub, hub.comment(pull, "/benchmark")))
    assert hub.states(pull.head) == red, runs[-1].log

    merged = hub.merge(pull)
    runs.append(act(hub, hub.pushed(), "postsubmit.yml"))
    assert hub.states(merged) == red, runs[-1].log
    assert [run.status for run in runs] == [0, 0, 0]
    assert ["gemm_cost" in comment for comment in hub.said(pull)] == [True, True]
