"""A real git repository to run the real `benchbot` command in."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.support.warm_start import READ_AT_START, run_warm

ROOT = Path(__file__).resolve().parents[2]
BENCHBOT = [sys.executable, "-m", "bot"]
CONFIG = ".github/benchbot.yml"
# The loader gives up at this empty file, so no command finds a real NVIDIA driver.
os.environ["LD_LIBRARY_PATH"] = ":".join(
    filter(None, (str(ROOT / "tests/support/no_driver"), os.environ.get("LD_LIBRARY_PATH")))
)
_AT_START = dict(os.environ)


def benchbot(*args, cwd=None, env=None):
    """Run the command as a user would. No input may end in a traceback."""
    arguments, variables = list(map(str, args)), {**os.environ, **(env or {})}
    if any(name.startswith(READ_AT_START) for name, _ in variables.items() ^ _AT_START.items()):
        command = [*BENCHBOT, *arguments]
        done = subprocess.run(command, cwd=cwd, env=variables, capture_output=True, text=True)
    else:
        done = run_warm(arguments, cwd, variables)
    assert "Traceback" not in done.stderr, done.stderr
    return done


@dataclass
class Outcome:
    """What a command that takes `--output` printed and wrote."""

    done: subprocess.CompletedProcess
    folder: Path

    @property
    def status(self):
        return self.done.returncode

    @property
    def report(self):
        assert self.status != 2, self.done.stderr
        return json.loads((self.folder / "report.json").read_text())

    @property
    def comment(self):
        return (self.folder / "report.md").read_text()

    @property
    def rows(self):
        return {row["name"]: row for row in self.report["rows"]}

    @property
    def verdicts(self):
        return {name: row["verdict"] for name, row in self.rows.items()}


@dataclass
class Project:
    path: Path

    @classmethod
    def create(cls, path):
        path.mkdir(parents=True)
        project = cls(path)
        project.git("init", "--quiet", "--initial-branch=main")
        return project

    def git(self, *args):
        command = ["git", *map(str, args)]
        return subprocess.check_output(command, cwd=self.path, text=True).strip()

    def write(self, files=None, config=None):
        """Write files (None removes one; a `#!` line makes one executable) and the config."""
        files = dict(files or {})
        if config is not None:
            files[CONFIG] = yaml.safe_dump(config, sort_keys=False)
        for name, text in files.items():
            path = self.path / name
            if text is None:
                path.unlink()
                continue
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)
            if text.startswith("#!"):
                path.chmod(0o755)

    def commit(self, files=None, config=None, message="Change"):
        self.write(files, config)
        self.git("add", "--all")
        self.git("commit", "--quiet", "--allow-empty", "--message", message)
        return self.git("rev-parse", "HEAD")

    def benchbot(self, *args, env=None):
        return benchbot(*args, cwd=self.path, env=env)

    def report(self, *args, env=None):
        """Run a command with `--output`, into a new folder outside the repository."""
        folder = self.path.with_name(f"out-{len(list(self.path.parent.glob('out-*')))}")
        return Outcome(self.benchbot(*args, "--output", folder, env=env), folder)

    def run(self, *args, env=None):
        """`benchbot run` on the last two commits."""
        return self.report("run", "--base", "HEAD~1", "--head", "HEAD", *args, env=env)
