"""The workflow run that the action is a step of: its variables, outputs, summary and log."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bot.action_source import help_url
from bot.errors import InputError


@dataclass(frozen=True)
class Workflow:
    repository: str
    token: str = field(repr=False)
    api_url: str
    server_url: str
    event_name: str
    event_path: Path
    sha: str | None
    run_id: int
    attempt: int
    workspace: Path
    temp: Path
    output_file: str | None
    summary_file: str | None
    #: How many git settings the environment already holds.
    git_settings: int
    #: This copy of the action, as OWNER/REPO@REF. None if it is a folder of the repository.
    action: str | None = None

    @classmethod
    def from_environment(cls, env: Mapping[str, str]) -> "Workflow":
        def required(name: str) -> str:
            if not env.get(name):
                raise InputError(f"{name} is not set; `benchbot action` runs in GitHub Actions")
            return env[name]

        def number(name: str, default: int) -> int:
            try:
                return int(env.get(name) or default)
            except ValueError:
                raise InputError(f"{name} is {env[name]!r}, which is not a number") from None

        return cls(
            repository=required("GITHUB_REPOSITORY"),
            token=required("GITHUB_TOKEN"),
            api_url=(env.get("GITHUB_API_URL") or "https://api.github.com").rstrip("/"),
            server_url=(env.get("GITHUB_SERVER_URL") or "https://github.com").rstrip("/"),
            event_name=required("GITHUB_EVENT_NAME"),
            event_path=Path(required("GITHUB_EVENT_PATH")),
            sha=env.get("GITHUB_SHA"),
            run_id=number("GITHUB_RUN_ID", 0),
            attempt=number("GITHUB_RUN_ATTEMPT", 1),
            workspace=Path(env.get("GITHUB_WORKSPACE") or ".").resolve(),
            temp=Path(env.get("RUNNER_TEMP") or tempfile.gettempdir()).resolve(),
            output_file=env.get("GITHUB_OUTPUT"),
            summary_file=env.get("GITHUB_STEP_SUMMARY"),
            git_settings=number("GIT_CONFIG_COUNT", 0),
            action=action if (action := env.get("BENCHBOT_ACTION", "")).strip("@") else None,
        )

    @property
    def source_url(self) -> str:
        return f"{self.server_url}/{self.repository}"

    @property
    def run_url(self) -> str:
        return f"{self.source_url}/actions/runs/{self.run_id}"

    @property
    def help_url(self) -> str | None:
        return help_url(self.action, self.server_url) if self.action else help_url()

    def set_outputs(self, outputs: Mapping[str, str | int | bool]) -> None:
        """Each value is one line: a flag, a number, a SHA, a path or JSON."""
        for name, value in outputs.items():
            text = str(value).lower() if isinstance(value, bool) else value
            _append(self.output_file, f"{name}={text}\n")

    def summarize(self, markdown: str) -> None:
        _append(self.summary_file, f"{markdown}\n\n")


def _append(path: str | None, text: str) -> None:
    if path:
        with Path(path).open("a", encoding="utf-8", errors="replace") as file:
            file.write(text)


def inert(text: str) -> str:
    """One line that cannot be a workflow command. The runner obeys `##[` anywhere in a line."""
    return " ".join(text.split()).replace("##[", "## [")


def log(text: str) -> None:
    print(f"benchbot: {inert(text)}", flush=True)


def warn(text: str) -> None:
    print(f"::warning::{inert(text).replace('%', '%25')}", flush=True)
