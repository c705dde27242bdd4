"""A workflow run against the loopback GitHub, stage by stage, without a workflow engine."""

import json
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from bot.action.plan import Plan
from bot.cli import main
from tests.support.github import REPOSITORY, TOKEN


@dataclass
class Step:
    status: int
    log: str
    outputs: dict
    summary: str


class WorkflowRun:
    def __init__(self, hub, event, workspace=None):
        self.hub = hub
        self.event = event
        self.id = hub.next_id()
        self.attempt = 1
        self.folder = Path(tempfile.mkdtemp(prefix="run-", dir=hub.folder))
        #: Shared by the stages, which stands for uploading and downloading the artifacts.
        self.temp = self.folder / "temp"
        self.workspace = workspace or self.folder / "workspace"
        self.planned = None
        self.temp.mkdir()
        self.workspace.mkdir(exist_ok=True)
        (self.folder / "event.json").write_text(json.dumps(event.payload))

    @property
    def url(self):
        return f"{self.hub.server_url}/{REPOSITORY}/actions/runs/{self.id}"

    @property
    def started(self):
        return self.planned.outputs["run"] == "true"

    @property
    def selected(self):
        return json.loads(self.planned.outputs["selected"])

    @property
    def work(self):
        """The suites that it measures."""
        assert self.started, self.planned.summary
        return list(Plan.unpack(self.planned.outputs["plan"]).runners_by_suite)

    @property
    def matrix(self):
        return json.loads(self.planned.outputs["matrix"])["include"]

    @property
    def results(self):
        return sorted(self.temp.glob("benchbot-results/*/*/*/measurement.json"))

    @property
    def report_json(self):
        return json.loads((self.temp / "benchbot-report/report.json").read_text())

    def environment(self, **inputs):
        """The variables of a new step."""
        self.hub.read_only = self.event.read_only
        for name in "output", "summary":
            (self.folder / name).write_text("")
        variables = {
            "GITHUB_API_URL": self.hub.api_url,
            "GITHUB_SERVER_URL": self.hub.server_url,
            "GITHUB_REPOSITORY": REPOSITORY,
            "GITHUB_TOKEN": TOKEN,
            "GITHUB_EVENT_NAME": self.event.name,
            "GITHUB_EVENT_PATH": self.folder / "event.json",
            "GITHUB_SHA": self.event.sha,
            "GITHUB_RUN_ID": self.id,
            "GITHUB_RUN_ATTEMPT": self.attempt,
            "GITHUB_WORKSPACE": self.workspace,
            "GITHUB_OUTPUT": self.folder / "output",
            "GITHUB_STEP_SUMMARY": self.folder / "summary",
            "RUNNER_TEMP": self.temp,
            "BENCHBOT_ACTION": "acme/bot@1a2b3c",
            **{f"INPUT_{name.upper()}": value for name, value in inputs.items()},
        }
        return {name: str(value) for name, value in variables.items()}

    def step(self, *args, **inputs):
        """In this process, which spares each test a second of imports."""
        handler = signal.getsignal(signal.SIGTERM)
        try:
            env = self.environment(**inputs)
            done = CliRunner().invoke(main, ["action", *args], env=env, catch_exceptions=False)
        finally:
            signal.signal(signal.SIGTERM, handler)
        lines = (self.folder / "output").read_text().splitlines()
        outputs = dict(line.split("=", 1) for line in lines)
        return Step(done.exit_code, done.output, outputs, (self.folder / "summary").read_text())

    def plan(self):
        self.planned = self.step("plan")
        assert self.planned.status == 0, self.planned.log
        return self

    def run_job(self, entry, **inputs):
        return self.step("run", plan=self.planned.outputs["plan"], job=entry["job"], **inputs)

    def measure(self, **inputs):
        for entry in self.matrix:
            step = self.run_job(entry, **inputs)
            assert step.status == 0, step.log
        return self

    def page(self):
        return self.step("page", plan=self.planned.outputs["plan"])

    def report(self, *args, **inputs):
        return self.step("report", *args, plan=self.planned.outputs["plan"], **inputs)

    def finish(self):
        assert self.started, self.planned.summary
        return self.measure().report()
