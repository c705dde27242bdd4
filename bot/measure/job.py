"""What one job is to measure."""

from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from bot.config import Config


class Target(NamedTuple):
    """One command: a benchmark, or one combination of its matrix."""

    suite: str
    benchmark: str
    variant: str = ""


class Request(BaseModel):
    """What all jobs of one report have in common."""

    model_config = ConfigDict(frozen=True)

    config: Config
    #: Where the config lies in the repository, to read base's own `build` from.
    config_path: str = ".github/benchbot.yml"
    #: A commit.
    head: str
    #: Lay the working tree's changes over `head`.
    working_tree: bool = False
    #: A commit. With None, only head is measured.
    base: str | None = None
    #: Lay them over `base` too, to compare two settings of one tree.
    base_working_tree: bool = False
    #: A regular expression for the rows that the user wants.
    filter: str | None = None
    base_env: dict[str, str] = {}
    head_env: dict[str, str] = {}
    #: Who shares a `$BENCHBOT_SHARED`: "main", one pull request ("pr-12"), or "local".
    scope: str = "local"


class Job(BaseModel):
    """One runner's, or one shard's, part of a request."""

    model_config = ConfigDict(frozen=True)

    request: Request
    #: Unique in the report.
    name: str
    runner: str
    targets: list[Target]
    #: Each target's share of the report's false-alarm allowance.
    share: float
    #: Folders of prebuilt files, which each side finds in `$BENCHBOT_INPUT`.
    base_input: Path | None = None
    head_input: Path | None = None
