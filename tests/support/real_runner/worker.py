"""Running a workflow's jobs, one by one, in the runner's worker process."""

import json
import os
import shutil
import struct
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from tests.support.act import TOOL_CACHE, local_actions, machine_settings
from tests.support.github import REPOSITORY
from tests.support.project import ROOT
from tests.support.real_runner.message import job_message
from tests.support.real_runner.service import serve_job

PREFIX = ROOT / ".tools/actions-runner"
_JOB, _CANCEL = 1, 2
_PATIENCE_SECONDS = 300


def fill_tool_cache():
    """Install the action's requirements while there is still a network."""
    TOOL_CACHE.mkdir(parents=True, exist_ok=True)
    env = {**os.environ, "RUNNER_TOOL_CACHE": str(TOOL_CACHE)}
    for stage in "plan", "run", "report":
        command = ["bash", ROOT / "scripts/start-action.sh", stage, "--help"]
        subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)


@dataclass
class JobResult:
    conclusion: str
    log: str


class RealRun:
    """One run of a workflow. All its jobs share one self-hosted runner, and so one workspace."""

    def __init__(self, hub, event, workflow):
        self._hub, self._event, self._jobs = hub, event, workflow["jobs"]
        self._id, self._needs = hub.next_id(), {}
        self._folder = Path(tempfile.mkdtemp(prefix="runner-", dir=hub.folder))
        self._actions = local_actions(self._folder)
        self.artifacts = self._folder / "artifacts"
        self.artifacts.mkdir()
        # The runner keeps its settings and logs beside its own program.
        shutil.copytree(PREFIX / "lib/actions-runner/bin", self._folder / "bin")
        settings = {"agentId": 1, "agentName": "rig", "workFolder": "_work"}
        settings |= {"serverUrl": hub.server_url, "gitHubUrl": f"{hub.server_url}/{REPOSITORY}"}
        (self._folder / ".runner").write_text(json.dumps(settings))

    @property
    def matrix(self):
        return json.loads(self._needs["plan"]["outputs"]["matrix"])["include"]

    def finish(self):
        """The three jobs, each of which has to succeed."""
        self.succeed("plan")
        for entry in self.matrix:
            self.succeed("run", entry)
        self.succeed("report")
        return self.report

    @property
    def report(self):
        return json.loads((self.artifacts / "benchbot-report-1/report.json").read_text())

    def succeed(self, name, matrix=None):
        result = self.run_job(name, matrix)
        assert result.conclusion == "succeeded", result.log

    def run_job(self, name, matrix=None, cancel_when=lambda: False):
        shutil.rmtree(self._folder / "_diag", ignore_errors=True)
        contexts = {"github": self._github(), "needs": self._needs, "matrix": matrix}
        contexts |= {"strategy": {}, "inputs": {}, "vars": {}}
        with serve_job(self._actions) as service:
            self._work(job_message(name, self._jobs[name], contexts, service.url), cancel_when)
        # Each step has a log, and the job has one that holds them all.
        logs = (path.read_text() for path in self._folder.glob("_diag/blocks/*"))
        log = max(logs, key=len, default="")
        assert service.outcome, log
        assert "Traceback" not in log, log
        outputs = {key: each["value"] for key, each in service.outcome.get("outputs", {}).items()}
        self._needs[name] = {"outputs": outputs}
        return JobResult(service.outcome["conclusion"], log)

    def _github(self):
        return {
            "repository": REPOSITORY,
            "server_url": self._hub.server_url,
            "api_url": self._hub.api_url,
            "event_name": self._event.name,
            "event": self._event.payload,
            "sha": self._event.sha,
            "run_id": str(self._id),
            "run_attempt": "1",
        }

    def _work(self, message, cancel_when):
        env = {
            **machine_settings(),
            "PATH": os.environ["PATH"],
            "HOME": self._folder,
            "RUNNER_TOOL_CACHE": TOOL_CACHE,
            "ARTIFACT_STORE": self.artifacts,
            "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
        }
        (its_input, ours), (unread, its_output) = os.pipe(), os.pipe()
        ends = its_input, its_output
        command = [self._folder / "bin/Runner.Worker", "spawnclient", *map(str, ends)]
        worker = subprocess.Popen(command, env=env, pass_fds=ends)
        for end in ends:
            os.close(end)
        with os.fdopen(ours, "wb") as pipe, os.fdopen(unread, "rb"):
            try:
                _send(pipe, _JOB, json.dumps(message))
                limit = time.monotonic() + _PATIENCE_SECONDS
                while worker.poll() is None and time.monotonic() < limit and not cancel_when():
                    time.sleep(0.05)
                if worker.poll() is None:
                    _send(pipe, _CANCEL, "")
                worker.wait(60)
            finally:
                worker.kill()


def _send(pipe, kind, text):
    data = text.encode("utf-16-le")
    pipe.write(struct.pack("<ii", kind, len(data)) + data)
    pipe.flush()
