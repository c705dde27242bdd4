"""The parts of GitHub's events and replies that benchbot reads."""

import re
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from bot.errors import InputError

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40}([0-9a-f]{24})?$")]
#: GitHub sends null for an empty text.
Text = Annotated[str, BeforeValidator(lambda text: text or "")]


class Payload(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)


P = TypeVar("P", bound=Payload)


class User(Payload):
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot" or self.login.endswith("[bot]")


class Comment(Payload):
    id: int
    body: Text = ""
    #: None once the account is deleted.
    user: User | None = None
    created_at: datetime | None = None


class PostedStatus(Payload):
    id: int
    context: str
    state: Literal["success", "pending", "failure", "error"]
    description: Text = ""
    target_url: Text = ""
    created_at: datetime | None = None


class Label(Payload):
    name: str


class Repository(Payload):
    id: int | None = None
    full_name: Text = ""
    default_branch: str | None = None


class Branch(Payload):
    #: OWNER:BRANCH.
    label: Text = ""
    ref: str
    sha: Sha
    #: None once a fork is deleted.
    repo: Repository | None = None


class PullRequest(Payload):
    number: int
    state: str = "open"
    body: Text = ""
    labels: list[Label] = Field(default_factory=list)
    head: Branch
    base: Branch
    draft: bool = False
    updated_at: datetime | None = None
    user: User | None = None
    #: None while GitHub works it out.
    mergeable: bool | None = None
    merge_commit_sha: str | None = None
    merged_at: str | None = None

    @property
    def as_of(self) -> int:
        """When this copy's last change was made, in seconds by GitHub's clock."""
        return int(self.updated_at.timestamp()) if self.updated_at else 0

    @property
    def label_names(self) -> list[str]:
        return [label.name for label in self.labels]

    def is_fork_of(self, repository: str) -> bool:
        """True unless the head repository's name or id matches, and neither differs."""
        head, base = self.head.repo or Repository(), self.base.repo or Repository()
        same = [head.full_name.lower() == repository.lower()] if head.full_name else []
        same += [head.id == base.id] if head.id and base.id else []
        return not (same and all(same))


class Issue(Payload):
    number: int
    body: Text = ""
    pull_request: dict[str, Any] | None = None


class _Owned(Payload):
    owner: User | None = None


class WorkflowRun(Payload):
    head_branch: Text = ""
    head_repository: _Owned | None = None

    @property
    def head_label(self) -> str | None:
        """OWNER:BRANCH. GitHub does not list a fork's pull requests with its run."""
        owner = self.head_repository and self.head_repository.owner
        return f"{owner.login}:{self.head_branch}" if owner and self.head_branch else None


class Event(Payload):
    """Any event. Each kind fills in its own fields."""

    action: str = ""
    repository: Repository = Repository()
    sender: User | None = None
    issue: Issue | None = None
    comment: Comment | None = None
    pull_request: PullRequest | None = None
    workflow_run: WorkflowRun | None = None
    #: The branch or tag that was pushed to, and whether the push deleted it.
    ref: str | None = None
    deleted: bool = False
    #: The commit that a push replaced.
    before: str | None = None
    inputs: Annotated[dict[str, Any], BeforeValidator(lambda given: given or {})] = Field(
        default_factory=dict
    )

    @property
    def pull_number(self) -> int | None:
        """The pull request that the event is about, or that a dispatch names."""
        if about := self.pull_request or self.issue:
            return about.number
        typed = str(self.inputs.get("pull-request") or "").strip()
        match = re.fullmatch(r"(?:#|\S+/pull/)?([0-9]{1,10})(/\w*)?", typed)
        return int(match[1]) if match else None


def read_event(path: Path) -> Event:
    try:
        return Event.model_validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is not a GitHub event: {first_cause(error)}") from None


def first_cause(error: ValidationError) -> str:
    first = error.errors()[0]
    return ": ".join(filter(None, (".".join(map(str, first["loc"])), first["msg"])))
