"""Whatever the order of events, green means that all that is owed was measured, and is fine.

The plan and report stages are the real ones, and talk to the loopback GitHub's logic. The run stage
is played here, so that each measurement can end as the test chooses. At any request a stage can
die, get an error, or be overtaken by another stage. A model beside them knows what is true.
"""

import json
import os
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from functools import cache
from itertools import count

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    rule,
    run_state_machine_as_test,
)

from bot.action.plan import Plan
from bot.github import clone
from bot.github.api import Api
from tests.support import kernels
from tests.support.github import Pull
from tests.support.github.wire import Died, Wire
from tests.support.stages import WorkflowRun

pytestmark = pytest.mark.slow

CONFLICT = "ci-exactly: gemm\nci-skip: scan"
LABEL = "benchmarks:scan"
#: Raise it for a longer search.
EXAMPLES = int(os.environ.get("ORDERS_OF_EVENTS", "40"))
SUITES = {name: kernels.suite(name) for name in ("gemm", "scan")}
#: What main's config can become.
CONFIGS = {
    "plain": kernels.config(),
    "more": kernels.config(suites=SUITES | {"sort": kernels.suite("gemm")}),
    "renamed": kernels.config(runners={"mi325": {"gpus": 0}}),
    "typo": {"suits": {}},
}
#: The folders that each head changes. `release` has the first head already.
CHANGED = {"main": [{"gemm"}, {"gemm"}, {"gemm", "scan"}], "release": [set(), set(), {"scan"}]}

outcomes = st.sampled_from(["passes", "passes", "regresses", "crashes", "is lost"])
picks = st.integers(0, 7)
#: What happens to a stage, and at which of its requests.
mishaps = st.none() | st.tuples(
    st.sampled_from(["dies", "gets errors", "loses a reply", "is overtaken"]), st.integers(0, 14)
)
#: How a run goes at once, if it does.
at_once = st.none() | outcomes


@dataclass(eq=False)
class Result:
    #: The pull request, its head and its base branch.
    of: tuple
    suite: str
    runner: str
    whole: bool
    outcome: str
    #: A report stage began with it, and one got to its end.
    offered: bool = False
    reported: bool = False
    maybe_accepted: bool = False
    accepted: bool = False

    @property
    def may_pass(self):
        return self.outcome == "passes" or self.maybe_accepted

    @property
    def must_pass(self):
        return self.outcome == "passes" or self.accepted


@dataclass(eq=False)
class Flow:
    """One workflow run."""

    run: WorkflowRun
    pull: Pull
    command: str | None = None
    #: The next job: plan, run or report. None once it has ended.
    next: str | None = "plan"
    #: A job of it had a mishap, and has not been re-run since.
    failed: str | None = None
    results: list = field(default_factory=list)
    #: For an acceptance: what was surely reported when it was typed, and what may be.
    covers: list = field(default_factory=list)
    may_cover: list = field(default_factory=list)

    @property
    def plan(self):
        return Plan.unpack(self.run.planned.outputs["plan"])


def subject(pull):
    return pull.number, pull.head, pull.base


class PullRequestMachine(RuleBasedStateMachine):
    def __init__(self, hub, heads, mains, wire):
        super().__init__()
        self.hub, self.heads, self.mains, self.wire = hub, heads, mains, wire
        for each in hub.comments, hub.status_log, hub.pulls, hub.lagging:
            each.clear()
        self.flows, self.results, self.clock = [], [], count()
        #: By pull request, main's configs since its last plan. A change there is no event here.
        self.configs = {}
        #: The forks that have changed since a job that may write last saw them.
        self.unseen = set()
        self.ever_died = False
        self.change_main("plain")

    @initialize(fork=st.sampled_from([False, False, True]), outcome=at_once)
    def open(self, fork, outcome):
        self.fork, self.head = fork, self.heads[0]
        self.open_one("main", outcome)

    def open_one(self, base, outcome):
        number = len(self.hub.pulls) + 1
        pull = Pull(number, "change", self.head, fork=self.fork, base=base)
        self.hub.pulls[number], self.configs[number] = pull, {self.config}
        self.happens(pull, self.hub.changed(pull, "opened"), outcome)

    def happens(self, pull, event, outcome=None, **fields):
        self.flows.append(flow := Flow(WorkflowRun(self.hub, event), pull, **fields))
        if self.fork and flow.command is None:
            self.unseen.add(pull.number)
        if outcome:
            self.finish(flow, outcome)
        return flow

    @property
    def pulls(self):
        return [pull for pull in self.hub.pulls.values() if pull.state == "open"]

    def pull(self, pick, lag=False):
        pull = self.pulls[pick % len(self.pulls)]
        if lag:
            self.hub.lagging.setdefault(pull.number, deepcopy(pull))
        return pull

    @rule(outcome=at_once)
    def open_another_from_the_same_branch(self, outcome):
        if len(self.hub.pulls) == 1:
            self.open_one("release" if self.pulls[0].base == "main" else "main", outcome)

    @rule(pick=picks, outcome=at_once)
    def close_one_of_two(self, pick, outcome):
        if len(self.pulls) == 2:
            pull = self.pull(pick)
            self.happens(pull, self.hub.close(pull), outcome)

    @rule(lag=st.booleans(), outcome=at_once)
    def push(self, lag, outcome):
        if (before := self.head) != self.heads[-1]:
            self.head = self.heads[self.heads.index(before) + 1]
            for index in range(len(self.pulls)):
                self.pull(index, lag).head = self.head
            flows = [self.happens(p, self.hub.changed(p, before=before)) for p in self.pulls]
            for flow in flows if outcome else ():
                self.finish(flow, outcome)

    @rule(pick=picks, lag=st.booleans(), outcome=at_once)
    def label(self, pick, lag, outcome):
        pull = self.pull(pick, lag)
        change = self.hub.unlabel if LABEL in pull.labels else self.hub.label
        self.happens(pull, change(pull, LABEL), outcome)

    @rule(pick=picks, outcome=at_once)
    def edit(self, pick, outcome):
        pull = self.pull(pick)
        self.happens(pull, self.hub.edit(pull, None if pull.body else CONFLICT), outcome)

    @rule(pick=picks, lag=st.booleans(), outcome=at_once)
    def retarget(self, pick, lag, outcome):
        pull = self.pull(pick, lag)
        base = "release" if pull.base == "main" else "main"
        self.happens(pull, self.hub.retarget(pull, base), outcome)

    @rule(config=st.sampled_from(list(CONFIGS)))
    def change_main(self, config):
        self.config = self.hub.main = config
        self.hub.real_git("update-ref", "refs/heads/main", self.mains[config])
        for each in self.configs.values():
            each.add(config)

    @rule()
    def the_api_catches_up(self):
        self.hub.lagging.clear()

    @rule(
        pick=picks,
        arguments=st.sampled_from(["", "gemm", "scan", "--changed", "gemm --filter cost"]),
        outcome=at_once,
    )
    def command(self, pick, arguments, outcome):
        pull = self.pull(pick)
        event = self.hub.comment(pull, f"/benchmark {pull.head} {arguments}")
        self.happens(pull, event, outcome, command=arguments)

    @rule(pick=picks, outcome=at_once)
    def accept(self, pick, outcome):
        pull = self.pull(pick)
        slower = [r for r in self.results if r.of[0] == pull.number and r.outcome == "regresses"]
        self.happens(
            pull,
            self.hub.comment(pull, "/benchmark accept it is worth it"),
            outcome,
            command="accept",
            covers=[result for result in slower if result.reported],
            may_cover=[result for result in slower if result.offered],
        )

    @rule(pick=picks, outcome=outcomes, mishap=mishaps, jobs=st.integers(1, 3))
    def go_on(self, pick, outcome, mishap, jobs):
        if flow := self.pick(pick, lambda each: each.next):
            for left in reversed(range(jobs)):
                self.do_job(flow, outcome, None if left else mishap)

    @rule()
    def do_every_plan(self):
        while flow := self.pick(-1, lambda each: each.next == "plan"):
            self.do_job(flow, None, None)

    @rule(pick=picks, job=st.sampled_from(["plan", "run", "report"]))
    def re_run(self, pick, job):
        if flow := self.pick(pick, lambda each: not each.next and not each.failed):
            self.start_again(flow, job)

    @rule(pick=picks)
    def re_run_what_failed(self, pick):
        if flow := self.pick(pick, lambda each: not each.next and each.failed):
            self.start_again(flow, flow.failed)

    def pick(self, number, condition):
        flows = list(filter(condition, self.flows))
        return flows[number % len(flows)] if flows else None

    def start_again(self, flow, job):
        flow.run.attempt += 1
        flow.next = job if flow.run.planned and flow.run.started else "plan"

    def finish(self, flow, outcome):
        while flow.next:
            self.do_job(flow, outcome, None)

    def do_job(self, flow, outcome, mishap):
        job, flow.next = flow.next, None
        if job == "run":
            self.measure(flow, outcome)
            flow.next = "report"
        elif job:
            with self.wire.mishap(mishap, self.overtake) as struck, suppress(Died):
                (self.plan if job == "plan" else self.report)(flow)
            if struck:
                flow.failed, self.ever_died = flow.failed or job, True
            elif flow.failed == job:
                flow.failed = None
            if not struck and job == "report":
                for result in flow.results:
                    result.reported = True
            elif not struck and not self.hub.lagging and flow.pull.state == "open":
                self.was_planned(flow)

    def was_planned(self, flow):
        pull = flow.pull
        if flow.command == "accept":
            for result in flow.covers if flow.run.attempt == 1 else ():
                result.accepted |= result.of == subject(pull)
        elif flow.command is None:
            if not self.fork and flow.run.event.payload["pull_request"]["head"]["sha"] == pull.head:
                self.configs[pull.number] = {self.config}
        elif flow.run.planned and flow.run.started:
            self.configs[pull.number] = {self.config}
            # One that was never planned on this head is noticed by its twin's run.
            new = {p.number for p in self.pulls if not self.may_be_known(p)}
            self.unseen -= {pull.number, *new}

    def may_be_known(self, pull):
        return any(each.pull is pull and each.command is not None for each in self.flows)

    def overtake(self):
        if flow := self.pick(0, lambda each: each.next):
            self.finish(flow, "regresses")

    def plan(self, flow):
        for result in flow.may_cover:
            result.maybe_accepted = True
        flow.run.planned, flow.results = None, []
        step = flow.run.step("plan")
        if step.status == 0:
            flow.run.planned = step
            flow.next = "run" if flow.run.started else None

    def measure(self, flow, outcome):
        run, plan, flow.results = flow.run, flow.plan, []
        if outcome == "is lost":
            return
        (shard,), (job,) = plan.shards, run.matrix
        folder = run.temp / "benchbot-results" / plan.id / job["job"] / str(run.attempt)
        folder.mkdir(parents=True)
        date = datetime(2026, 1, 1, tzinfo=timezone.utc) + timedelta(minutes=next(self.clock))

        def side(commit, value, failures):
            row = {"name": "cost", "metric": "size", "unit": "B", "better": "lower", "exact": True}
            rows = [row | {"samples": [value]}]
            found = {"benchmark": "cost", "rows": rows, "failures": failures}
            return {
                "runner": shard.runner,
                "benchmarks": [found | {"suite": suite} for suite in shard.suites],
                "commit": commit,
                "date": str(date),
            }

        crashes = [{"name": None, "reason": "exit status 1"}] * (outcome == "crashes")
        head = side(plan.head, 150 if outcome == "regresses" else 100, crashes)
        measurement = {"head": head, "base": side(plan.base, 100, [])}
        (folder / "measurement.json").write_text(json.dumps(measurement))
        of = flow.pull.number, plan.head, "release" if plan.base in self.heads else "main"
        whole = "--filter" not in (flow.command or "")
        flow.results = [Result(of, suite, shard.runner, whole, outcome) for suite in shard.suites]
        self.results += flow.results

    def report(self, flow):
        for result in flow.results:
            result.offered = True
        flow.run.report()

    def owed(self, pull, config):
        """The model's own answer: the suites, and the runner that they are owed on."""
        suites = set(CHANGED[pull.base][self.heads.index(pull.head)])
        if config == "more" and pull.base == "main":
            suites.add("sort")
        return suites | ({"scan"} if pull.labels else set()), (
            "mi325" if config == "renamed" else "mi300"
        )

    def results_of(self, pull, suite):
        return [r for r in self.results if (r.of, r.suite) == (subject(pull), suite) and r.offered]

    def may_be_green(self, pull, config):
        suites, runner = self.owed(pull, config)

        def is_fine(suite):
            results = self.results_of(pull, suite)

            def stands(start):
                return all(each.may_pass for each in results[start:] if each.reported)

            return (suite not in suites and stands(0)) or any(
                each.whole and each.may_pass and stands(at)
                for at, each in enumerate(results)
                if suite not in suites or each.runner == runner
            )

        return config != "typo" and not pull.body and all(map(is_fine, ("gemm", "scan", "sort")))

    def must_be_green(self, pull):
        def is_fine(results):
            wholes = [at for at, each in enumerate(results) if each.whole and each.reported]
            return all(each.must_pass for each in results[max(wholes, default=0) :])

        return all(is_fine(self.results_of(pull, suite)) for suite in ("gemm", "scan", "sort"))

    def overall(self):
        return self.hub.states(self.head).get("benchbot")

    @invariant()
    def green_means_checked(self):
        if any(flow.failed or flow.next == "plan" for flow in self.flows):
            return
        for pull in self.pulls if self.overall() == "success" else ():
            if pull.number not in self.unseen:
                assert any(self.may_be_green(pull, each) for each in self.configs[pull.number])

    def mend_and_finish_all(self):
        self.hub.lagging.clear()
        self.change_main("plain" if self.config == "typo" else self.config)
        for pull in self.pulls:
            if pull.body:
                self.happens(pull, self.hub.edit(pull, None))
        for flow in self.flows:
            self.finish(flow, "passes")
            if flow.failed:
                self.start_again(flow, flow.failed)
                self.finish(flow, "passes")

    def teardown(self):
        """Once all is mended and all runs have ended, one event each brings the true status."""
        if not self.flows:
            return
        self.mend_and_finish_all()
        self.green_means_checked()
        for pull in self.pulls:
            # A plan job that dies can leave a run queued, which only a command overtakes.
            if self.fork or self.ever_died:
                self.command(self.pulls.index(pull), "", "passes")
            else:
                self.an_event_starts_only_what_lacks_a_result(pull)
        if all(map(self.must_be_green, self.pulls)) and not self.ever_died:
            assert self.overall() == "success", self.hub.statuses(self.head)["benchbot"]
        if self.overall() == "success":
            assert all(self.may_be_green(pull, self.config) for pull in self.pulls)
            assert set(self.hub.states(self.head).values()) == {"success"}
        for pull in self.pulls:
            reports = [c for c in self.hub.said(pull) if c.startswith("<!-- benchbot:report")]
            assert len(reports) <= 1
            assert not any("cannot be combined" in comment for comment in reports)

    def an_event_starts_only_what_lacks_a_result(self, pull):
        suites, runner = self.owed(pull, self.config)
        wholes = {s: [r for r in self.results_of(pull, s) if r.whole] for s in suites}
        lacking = {s for s, each in wholes.items() if not each or each[-1].runner != runner}
        flow = self.happens(pull, self.hub.changed(pull, "edited"), "passes")
        assert set(flow.plan.runners_by_suite if flow.run.started else ()) == lacking


def test_the_status_is_the_true_one_in_any_order_of_events(hub, pauses, monkeypatch):
    root, pull = hub.git("rev-parse", "main"), hub.open_pull(kernels.cost("gemm", 101))
    heads = [pull.head, hub.push_to(pull, {"a": ""}), hub.push_to(pull, kernels.cost("scan", 101))]
    hub.branch("release", {"release": ""}, start=heads[0])
    mains = {name: hub.branch(name, {name: ""}, each, root) for name, each in CONFIGS.items()}
    wire = Wire(hub)
    monkeypatch.setattr(Api, "_request", lambda _api, *request: wire.request(*request))
    # No commit is made from here on, and nothing is stored: git need not be asked twice.
    hub.real_git = hub.git
    asked = cache(lambda _main, *args: hub.real_git(*args))
    monkeypatch.setattr(hub, "git", lambda *args: asked(hub.main, *args))
    if hasattr(clone, "changed_files"):
        known = {}
        monkeypatch.setattr(
            "bot.action.events.owed.changed_files",
            lambda run, *ends: (
                known.get(ends) or known.setdefault(ends, clone.changed_files(run, *ends))
            ),
        )
    monkeypatch.setattr("bot.action.report.pull_request.add_trends", lambda *_: None)
    run_state_machine_as_test(
        lambda: PullRequestMachine(hub, heads, mains, wire),
        settings=settings(max_examples=EXAMPLES, stateful_step_count=20, phases=[Phase.generate]),
    )
