"""Whatever the order of events, a pull request's status is the true one.

The plan and report stages are the real ones, and talk to the loopback GitHub's logic. The run stage
is played here, so that each measurement can end as the test chooses. At any request a stage can
die, get an error, or be overtaken by another stage. A model beside them knows what is true.
"""

import json
import os
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime, timedelta, timezone
from functools import cache
from itertools import count
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from bot.github.api import Api, ApiError
from tests.support import kernels
from tests.support.github.endpoints import Request, answer
from tests.support.stages import WorkflowRun

pytestmark = pytest.mark.slow

CONFLICT = "ci-exactly: gemm\nci-skip: scan"
LABEL = "benchmarks:scan"
#: Raise it for a longer search.
EXAMPLES = int(os.environ.get("ORDERS_OF_EVENTS", "25"))

outcomes = st.sampled_from(["passes", "regresses", "crashes", "is lost"])
picks = st.integers(0, 7)
#: What happens to a stage, and at which of its requests.
mishaps = st.none() | st.tuples(
    st.sampled_from(["dies", "gets errors", "loses a reply", "is overtaken"]), st.integers(0, 12)
)


class Died(BaseException):
    pass


@dataclass(eq=False)
class Result:
    sha: str
    suite: str
    whole: bool
    outcome: str
    #: A report stage began with it, and one got to its end.
    offered: bool = False
    reported: bool = False


@dataclass(eq=False)
class Flow:
    """One workflow run."""

    run: WorkflowRun
    command: str = ""
    #: The next job: plan, run or report. None once it has ended.
    next: str | None = "plan"
    #: A job of it had a mishap, and has not been re-run since.
    failed: str | None = None
    plan_id: str = ""
    results: list = field(default_factory=list)
    #: For an acceptance: what was surely reported on the head when it was typed, and what may be.
    covers: list = field(default_factory=list)
    may_cover: list = field(default_factory=list)


class PullRequestMachine(RuleBasedStateMachine):
    def __init__(self, hub, pull, heads, wire):
        super().__init__()
        self.hub, self.pull, self.heads, self.wire = hub, pull, list(heads), wire
        hub.comments.clear()
        hub.status_log.clear()
        pull.body, pull.labels, pull.head = None, [], self.heads.pop(0)
        self.flows, self.results, self.owed = [], [], set()
        self.accepted, self.maybe_accepted = set(), set()
        self.clock = count()
        self.happens(hub.changed(pull, "opened"))

    def happens(self, event, **fields):
        self.flows.append(Flow(WorkflowRun(self.hub, event), **fields))

    @rule()
    def push(self):
        if self.heads:
            before, self.pull.head = self.pull.head, self.heads.pop(0)
            self.happens(self.hub.changed(self.pull, before=before))

    @rule()
    def label(self):
        change = self.hub.unlabel if LABEL in self.pull.labels else self.hub.label
        self.happens(change(self.pull, LABEL))

    @rule()
    def edit(self):
        self.happens(self.hub.edit(self.pull, None if self.pull.body else CONFLICT))

    @rule(arguments=st.sampled_from(["gemm", "scan", "gemm --filter cost"]))
    def command(self, arguments):
        self.happens(self.hub.comment(self.pull, f"/benchmark {arguments}"), command=arguments)

    @rule()
    def accept(self):
        slower = [r for r in self.results if r.sha == self.pull.head and r.outcome == "regresses"]
        self.happens(
            self.hub.comment(self.pull, "/benchmark accept it is worth it"),
            command="accept",
            covers=[result for result in slower if result.reported],
            may_cover=[result for result in slower if result.offered],
        )

    @rule(pick=picks, outcome=outcomes, mishap=mishaps, jobs=st.integers(1, 3))
    def go_on(self, pick, outcome, mishap, jobs):
        if flow := self.pick(pick, lambda each: each.next):
            for left in reversed(range(jobs)):
                self.do_job(flow, outcome, None if left else mishap)

    @rule(outcome=outcomes)
    def finish_the_newest(self, outcome):
        self.finish(self.flows[-1], outcome)

    @rule(pick=picks, job=st.sampled_from(["plan", "run", "report"]))
    def re_run(self, pick, job):
        if flow := self.pick(pick, lambda each: not each.next):
            self.start_again(flow, job)

    def pick(self, number, condition):
        flows = list(filter(condition, self.flows))
        return flows[number % len(flows)] if flows else None

    def start_again(self, flow, job):
        if flow.failed == "plan" and self.pull.body:
            return  # it would start nothing, and so not make up for what it began
        flow.run.attempt += 1
        flow.next = (
            job if flow.run.planned and flow.run.started and flow.failed != "plan" else "plan"
        )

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
                flow.failed = flow.failed or job
            elif flow.failed == job or job == "plan":
                flow.failed = None
            if not struck and job == "report":
                for result in flow.results:
                    result.reported = True
            if not struck and flow.command == "accept":
                self.accepted |= {r for r in flow.covers if r.sha == self.pull.head}

    def overtake(self):
        if flow := self.pick(0, lambda each: each.next):
            self.finish(flow, "regresses")

    def plan(self, flow):
        self.maybe_accepted |= set(flow.may_cover)
        flow.run.planned, flow.results = None, []
        step = flow.run.step("plan")
        if step.status == 0:
            flow.run.planned, flow.plan_id = step, f"{flow.run.id}-{flow.run.attempt}"
            if flow.run.started:
                flow.next = "run"
                if "--filter" not in flow.command:
                    self.owed |= {(step.outputs["head-sha"], suite) for suite in flow.run.selected}

    def measure(self, flow, outcome):
        run, outputs = flow.run, flow.run.planned.outputs
        folder = (
            run.temp / "benchbot-results" / flow.plan_id / run.matrix[0]["job"] / str(run.attempt)
        )
        folder.mkdir(parents=True)
        flow.results = []
        if outcome == "is lost":
            return
        date = datetime(2026, 1, 1, tzinfo=timezone.utc) + timedelta(minutes=next(self.clock))

        def side(commit, value, failures):
            row = {"name": "cost", "metric": "size", "unit": "B", "better": "lower", "exact": True}
            found = {
                "benchmark": "cost",
                "rows": [row | {"samples": [value]}],
                "failures": failures,
            }
            benchmarks = [found | {"suite": suite} for suite in run.selected]
            return {
                "runner": "mi300",
                "benchmarks": benchmarks,
                "commit": commit,
                "date": str(date),
            }

        crashes = [{"name": None, "reason": "exit status 1"}] * (outcome == "crashes")
        head = side(outputs["head-sha"], 150 if outcome == "regresses" else 100, crashes)
        measurement = {"head": head, "base": side(outputs["base-sha"], 100, [])}
        (folder / "measurement.json").write_text(json.dumps(measurement))
        whole = "--filter" not in flow.command
        flow.results = [Result(outputs["head-sha"], s, whole, outcome) for s in run.selected]
        self.results += flow.results

    def report(self, flow):
        for result in flow.results:
            result.offered = True
        flow.run.report()

    def true_states(self, suite):
        """What a suite's status may be when no run is under way."""
        standing = []
        for result in self.results:
            if (result.sha, result.suite) == (self.pull.head, suite) and result.offered:
                standing = [result] if result.whole else [*standing, result]
        red = [result for result in standing if result.outcome != "passes"]
        unshown = (self.pull.head, suite) in self.owed and not any(r.whole for r in standing)
        if unshown or set(red) - self.maybe_accepted:
            return {"failure"}
        return {"success", "failure"} if set(red) - self.accepted else {"success"}

    def overall(self):
        return self.hub.states(self.pull.head).get("benchbot")

    @invariant()
    def green_means_checked(self):
        if self.overall() == "success" and not any(flow.failed for flow in self.flows):
            assert all("success" in self.true_states(suite) for suite in ("gemm", "scan"))
            if not any(flow.next == "plan" for flow in self.flows):
                assert not self.pull.body, "the trailers conflict"

    def teardown(self):
        for flow in self.flows:
            self.finish(flow, "passes")
            if flow.failed:
                self.start_again(flow, flow.failed)
                self.finish(flow, "passes")
        if self.pull.body and any(flow.failed for flow in self.flows):
            self.edit()
            return self.teardown()
        (comment,) = [c for c in self.hub.said(self.pull) if c.startswith("<!-- benchbot:report")]
        assert ("cannot be combined" in comment) == bool(self.pull.body)
        if self.pull.body:
            assert self.overall() == "error"
            return None
        states = self.hub.states(self.pull.head)
        assert (self.pull.head, "gemm") in self.owed
        for suite in "gemm", "scan":
            assert states.get(f"benchbot/{suite}", "success") in self.true_states(suite)
        assert states.pop("benchbot") == min(states.values())
        assert "🔴" in comment or "❌" in comment or self.overall() == "success"
        return None


class Wire:
    """Takes the place of HTTP between the bot and the loopback GitHub's logic."""

    def __init__(self, hub):
        self.hub = hub
        self.kind, self.at, self.struck, self.overtake = None, 0, [], None

    @contextmanager
    def mishap(self, mishap, overtake):
        outer = vars(self).copy()
        self.kind, self.at = mishap or (None, 0)
        self.struck, self.overtake = [], overtake
        try:
            yield self.struck
        finally:
            vars(self).update(outer)

    def request(self, verb, url, query, body):
        self.at -= 1
        if self.at == -1 and self.kind == "is overtaken":
            self.overtake()
        elif self.at < 0 and self.kind in ("dies", "gets errors"):
            self.struck.append(url)
            raise Died if self.kind == "dies" else ApiError("Server Error", 502)
        query = dict(parse_qsl(urlsplit(url).query)) | query
        request = Request(verb, urlsplit(url).path, query, body, "")
        _, status, reply = answer(self.hub, request)
        if self.at == -1 and self.kind == "loses a reply":
            status = 502
        if status >= 400:
            raise ApiError(f"GitHub answered {verb} {url} with {status}", status)
        return {name.lower(): value for name, value in request.headers.items()}, reply


def test_the_status_is_the_true_one_in_any_order_of_events(hub, pauses, monkeypatch):
    pull = hub.open_pull(kernels.cost("gemm", 101))
    heads = [pull.head, *(hub.push_to(pull, {"more": str(n)}) for n in range(2))]
    wire = Wire(hub)
    monkeypatch.setattr(Api, "_request", lambda _api, *request: wire.request(*request))
    # No commit is made from here on, and nothing is stored: git need not be asked twice.
    monkeypatch.setattr(hub, "git", cache(hub.git))
    monkeypatch.setattr("bot.action.report.pull_request.add_trends", lambda *_: None)
    run_state_machine_as_test(
        lambda: PullRequestMachine(hub, pull, heads, wire),
        settings=settings(max_examples=EXAMPLES, stateful_step_count=25, phases=[Phase.generate]),
    )
