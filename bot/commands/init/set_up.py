"""Setting a repository up: a starter config, its schema and the workflows."""

import re
from dataclasses import dataclass, field
from pathlib import Path

import jinja2
import yaml

from bot.action_source import PLACEHOLDER, installed_action
from bot.assets import shipped
from bot.commands.init.detect_project import DetectedProject, detect_project
from bot.commands.init.workflows import place_for, repoint
from bot.config.schema import SCHEMA_FILE, schema_text
from bot.errors import InputError
from bot.git import Repo

CONFIG = ".github/benchbot.yml"
#: The shipped workflows that every project gets. The others are only mentioned.
WORKFLOWS = ("benchmark.yml", "postsubmit.yml", "refresh.yml")


@dataclass(frozen=True)
class SetUp:
    #: None where there is a config already.
    project: DetectedProject | None = None
    #: Paths from the repository's root.
    written: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    repointed: list[str] = field(default_factory=list)
    #: Shipped workflows that were not copied.
    optional: list[Path] = field(default_factory=list)


def set_up(repo: Repo, action: str | None, *, force: bool) -> SetUp:
    """In a repository that is set up, `action` changes the workflows' `uses` and nothing else."""
    if action is not None and not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)+@[\w./-]+", action, re.ASCII):
        raise InputError(f"--action {action!r} is not OWNER/REPO@REF, such as acme/benchbot@v2")
    keep_config = (repo.path / CONFIG).exists() and not force
    found = None if keep_config else detect_project(repo)
    using = repoint(repo.path / ".github/workflows", action) if action else []
    repointed = [str(path.relative_to(repo.path)) for path in using]
    if keep_config and repointed:
        return SetUp(repointed=repointed)
    named = action or installed_action() or PLACEHOLDER
    workflows = sorted(shipped("workflows").glob("*.yml"))
    files = {CONFIG: _starter_config(found)} if found else {}
    files[f".github/{SCHEMA_FILE}"] = schema_text()
    forced = set(files) if force else set()
    for path in (each for each in workflows if each.name in WORKFLOWS):
        place, may_force = place_for(repo.path / ".github/workflows", path.name)
        name = str(place.relative_to(repo.path))
        files[name] = path.read_text(encoding="utf-8").replace(PLACEHOLDER, named)
        forced |= {name} if force and may_force else set()
    written = [name for name in files if _write(repo.path / name, files[name], name in forced)]
    repointed = [name for name in repointed if name not in written]
    kept = [name for name in {CONFIG: "", **files} if name not in (*written, *repointed)]
    optional = [path for path in workflows if path.name not in WORKFLOWS]
    return SetUp(found, written, kept, repointed, optional)


def _starter_config(found: DetectedProject) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(shipped("templates")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["yaml"] = _scalar
    return environment.get_template("benchbot.yml.j2").render(found=found, schema=SCHEMA_FILE)


def _scalar(text: str) -> str:
    """Quoted only where YAML needs it."""
    dumped: str = yaml.safe_dump(text, allow_unicode=True, width=float("inf"))
    return dumped.splitlines()[0]


def _write(path: Path, text: str, force: bool) -> bool:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with path.open("w" if force else "x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
