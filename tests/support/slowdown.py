"""A project whose one timing becomes three times slower, in each way that benchbot measures."""

import random

from tests.support import kernels
from tests.support.cuts import cutting
from tests.support.stages import WorkflowRun
from tests.support.standins import print_time

#: Each launch prints the next of its side's times.
NEXT = print_time("t", "$(echo >> n; sed -n $(wc -l < n)p src/times)")


def times(level, seed):
    rng = random.Random(seed)
    return {"src/times": "".join(f"{level * rng.uniform(0.99, 1.01)}\n" for _ in range(30))}


def set_up(hub, mode, seed=0):
    """Main at the old level, with a stored run."""
    suite = {"paths": "src/**", "build": ": build", "benchmarks": {"b": {"run": NEXT}}}
    suite["baseline"] = "stored" if mode == "stored baseline" else "measure"
    # Where base is always measured, only a strict gate asks for a base that builds.
    strict = (
        {"fail-on": ["regression", "failure", "incomparable"]} if mode == "pull request" else {}
    )
    config = kernels.config(suites={"s": suite}, rounds={"max": 6}, **strict)
    hub.commit_to_main(times(10, seed), config)
    WorkflowRun(hub, hub.pushed()).plan().finish()


def slow_down(hub, mode, seed=1):
    """The event of the change, and the commit that gets its status."""
    if mode == "postsubmit":
        sha = hub.commit_to_main(times(30, seed))
        return hub.pushed(), sha
    pull = hub.open_pull(times(30, seed))
    return hub.changed(pull), pull.head


def run_with(cut, hub, event):
    """Returns the report step."""
    run = WorkflowRun(hub, event).plan()
    with cutting(cut):
        run.run_job(run.matrix[0])
    return run.report()
