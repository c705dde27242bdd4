"""However commits are pushed and their runs end, each step that nobody accepted is told once.

All three stages are the real ones. A model beside them knows who made each step.
"""

import os
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from tests.support import kernels
from tests.support.github import serve
from tests.support.project import Project
from tests.support.stages import WorkflowRun

pytestmark = pytest.mark.slow

#: Raise it for a longer search.
EXAMPLES = int(os.environ.get("ORDERS_ON_MAIN", "3"))
MOST_COMMITS = 7

factors = st.sampled_from([2, 1.3, 0.5, 1])
ways = st.sampled_from(["merged", "accepted", "locked", "pushed"])
commits = st.tuples(st.sampled_from(["gemm", "gemm", "scan"]), factors, ways)
picks = st.integers(0, 5)


class MainMachine(RuleBasedStateMachine):
    def __init__(self, tmp_path):
        super().__init__()
        folder, self.stack = Path(tempfile.mkdtemp(dir=tmp_path)), ExitStack()
        self.hub = self.stack.enter_context(serve(Project.create(folder / "p"), folder / "github"))
        self.values = {"gemm": 1e6, "scan": 1e6}
        files = kernels.cost("gemm", 1e6) | kernels.cost("scan", 1e6)
        self.hub.commit_to_main(files, kernels.config(threshold="0.5%"))
        self.start(self.hub.pushed()).finish()
        #: By commit: its pull request, and the suite that it must be told of.
        self.landed = {}
        #: The runs that wait for a GPU, and those that wait for their report.
        self.waiting, self.measured = [], []

    def start(self, event):
        return WorkflowRun(self.hub, event).plan()

    def land(self, suite, factor, way):
        hub, pull = self.hub, None
        self.values[suite] *= factor
        files = kernels.cost(suite, self.values[suite]) | {"count": str(len(self.landed))}
        if way == "pushed":
            sha = hub.commit_to_main(files)
        else:
            pull = hub.open_pull(files)
            if way == "accepted" and factor > 1:
                self.start(hub.changed(pull)).finish()
                self.start(hub.comment(pull, "/benchmark accept it is worth it"))
            sha, pull.locked = hub.merge(pull), way == "locked"
        self.landed[sha] = pull, suite if factor > 1 and way != "accepted" else None

    @rule(batch=st.lists(commits, min_size=1, max_size=3))
    def push(self, batch):
        if len(self.landed) < MOST_COMMITS:
            for commit in batch:
                self.land(*commit)
            self.waiting.append(self.start(self.hub.pushed()))

    @rule(way=ways)
    def push_a_gain_and_then_its_revert(self, way):
        if len(self.landed) < MOST_COMMITS:
            self.push([("gemm", 0.5, "merged")])
            self.land("gemm", 2, way)
            self.waiting.append(self.start(self.hub.pushed()))

    @rule(pick=picks)
    def skip_one_that_a_newer_push_covers(self, pick):
        if older := self.waiting[:-1]:
            self.waiting.remove(older[pick % len(older)])

    @rule(pick=picks, report=st.booleans())
    def measure(self, pick, report):
        if self.waiting:
            self.measured.append(self.waiting.pop(-1 - pick % len(self.waiting)).measure())
            if report:
                self.measured.pop().report()

    @rule(pick=picks)
    def report(self, pick):
        if self.measured:
            self.measured.pop(-1 - pick % len(self.measured)).report()

    def told(self, sha):
        """The suites of each post about a commit."""
        pull, _ = self.landed[sha]
        posts = [c for c in self.hub.said(pull) if "made these rows worse" in c] if pull else []
        posts += [issue.body for issue in self.hub.issues if issue.title.endswith(f"at {sha[:7]}")]
        return [suite for post in posts for suite in self.values if f"{suite}_cost" in post]

    @invariant()
    def nobody_is_told_twice_or_wrongly(self):
        for sha, (_, suite) in self.landed.items():
            assert self.told(sha) in ([], [suite])
        assert all(" regressed at " in issue.title for issue in self.hub.issues)

    def teardown(self):
        with self.stack:
            while self.waiting or self.measured:
                self.measure(0, report=False)
                self.report(1)
            if self.landed:  # two runs that overlap see nothing of each other; the next one does
                self.start(self.hub.scheduled()).finish()
            self.nobody_is_told_twice_or_wrongly()
            for sha, (_, suite) in self.landed.items():
                assert self.told(sha) == ([suite] if suite else [])


def test_every_step_is_told_once_in_any_order_of_runs(tmp_path):
    run_state_machine_as_test(
        lambda: MainMachine(tmp_path),
        settings=settings(max_examples=EXAMPLES, stateful_step_count=8, phases=[Phase.generate]),
    )
