"""What benchbot asks GitHub about one repository."""

import base64
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from typing import Any
from urllib.parse import quote

from pydantic import ValidationError

from bot.errors import InputError
from bot.github.api import Api, ApiError
from bot.github.payloads import P, Payload, PullRequest, Repository, Sha, User, first_cause

ACTIONS_LOGIN = "github-actions[bot]"


class NoMergeBaseError(InputError):
    pass


class _Commit(Payload):
    sha: Sha


class _Compared(Payload):
    merge_base_commit: _Commit


def parsed(kind: type[P], reply: Any) -> P:
    try:
        return kind.model_validate(reply)
    except ValidationError as error:
        raise ApiError(f"GitHub's reply is not as documented: {first_cause(error)}") from None


class RepositoryApi:
    def __init__(self, api: Api, repository: str) -> None:
        self.api = api
        self.url = f"/repos/{repository}"

    def pull(self, number: int) -> PullRequest:
        reply = self._find(f"pulls/{number}")
        if reply is None:
            raise InputError(f"there is no pull request {number}")
        return parsed(PullRequest, reply)

    def default_branch(self) -> str:
        if not (branch := self._repository.default_branch):
            raise ApiError(f"neither the event nor GET {self.url} gives a `default_branch`")
        return branch

    @cached_property
    def _repository(self) -> Repository:
        return parsed(Repository, self.api.get(self.url))

    def may_write(self, login: str) -> bool:
        """A comment's `author_association` would not do: a member may have no access at all."""
        reply = self._find(f"collaborators/{quote(login)}/permission") or {}
        return reply.get("permission") in ("admin", "maintain", "write")

    def pulls_with_head(self, pull: PullRequest) -> list[PullRequest]:
        """The open pull requests that have the same head commit as this one."""
        # GitHub may list no pull request for a commit that is only in a fork.
        listed = None
        if pull.head.label and pull.is_fork_of(self.url.removeprefix("/repos/")):
            listed = self._find("pulls", state="open", head=pull.head.label, per_page=100)
        found = (
            [parsed(PullRequest, p) for p in listed] if listed else self._pulls_of(pull.head.sha)
        )
        return [p for p in found if p.state == "open" and p.head.sha == pull.head.sha]

    def pulls(self, state: str = "open", **filters: str) -> Iterator[PullRequest]:
        """The one that changed last comes first."""
        query = {"state": state, "sort": "updated", "direction": "desc", **filters}
        pages = self.api.pages(f"{self.url}/pulls", **query)
        return (parsed(PullRequest, each) for page in pages for each in page)

    def cancel(self, run: int) -> None:
        self.api.send("POST", f"{self.url}/actions/runs/{run}/cancel")

    def is_ancestor(self, commit: str, ref: str) -> bool:
        with suppress(NoMergeBaseError):
            return self.merge_base(ref, commit) == commit
        return False

    def merge_base(self, branch: str, head: str) -> str:
        try:
            reply = self.api.get(f"{self.url}/compare/{quote(branch)}...{head}", per_page=1)
        except ApiError as error:
            if error.status == 404:  # also the answer where the two have no commit in common
                raise NoMergeBaseError(f"no merge base was found: {error}") from None
            raise
        return parsed(_Compared, reply).merge_base_commit.sha

    def commit(self, ref: str) -> str:
        try:
            return parsed(_Commit, self.api.get(f"{self.url}/commits/{quote(ref, safe='')}")).sha
        except ApiError as error:
            if error.status in (404, 422):
                raise InputError(f"{ref!r} names no commit, branch or tag") from None
            raise

    def merged_by(self, sha: str, branch: str) -> PullRequest | None:
        """The pull request that brought a commit to `branch`, be it squashed or rebased."""
        return next((p for p in self._pulls_of(sha) if p.merged_at and p.base.ref == branch), None)

    def author_of(self, sha: str) -> User | None:
        """None where the commit's address belongs to no account."""
        author = self.api.get(f"{self.url}/commits/{sha}").get("author")
        return parsed(User, author) if author else None

    def _pulls_of(self, sha: str) -> list[PullRequest]:
        try:
            pages = list(self.api.pages(f"{self.url}/commits/{sha}/pulls"))
        except ApiError as error:
            if error.status in (404, 422):
                return []
            raise
        return list(filter(self._is_here, (parsed(PullRequest, e) for page in pages for e in page)))

    def _is_here(self, pull: PullRequest) -> bool:
        """In a fork, GitHub also lists the pull requests of the repository that it came from."""
        repo = pull.base.repo or Repository()
        if repo.full_name:
            return f"/repos/{repo.full_name}".lower() == self.url.lower()
        return repo.id is not None and repo.id == self._repository.id

    def parents(self, sha: str) -> list[str]:
        reply = self.api.get(f"{self.url}/commits/{sha}")
        return [parsed(_Commit, parent).sha for parent in reply["parents"]]

    def read(self, ref: str, path: str) -> bytes | None:
        reply = self._find(f"contents/{quote(path)}", ref=ref)
        if not isinstance(reply, dict) or "content" not in reply:
            return None
        if reply.get("encoding") == "none":
            raise InputError(f"{path} is larger than 1 MB; make it smaller")
        return base64.b64decode(reply["content"])

    def list_files(self, ref: str, folder: str) -> list[str]:
        reply = self._find(f"contents/{quote(folder)}", ref=ref)
        entries = reply if isinstance(reply, list) else []
        return [entry["name"] for entry in entries if entry["type"] == "file"]

    def react(self, comment: int, content: str) -> None:
        path = f"{self.url}/issues/comments/{comment}/reactions"
        self.api.send("POST", path, {"content": content})

    def is_self(self, user: User | None) -> bool:
        """Whether the token writes as this user. Only an unusual author costs a request."""
        if user is None:
            return False
        if user.login == ACTIONS_LOGIN:
            return True
        if user.is_bot:
            return user.login.removesuffix("[bot]") == self._own_app
        return user.login == self._own_login

    @property
    def login(self) -> str:
        """The account that the token writes as."""
        return self._own_login or (f"{self._own_app}[bot]" if self._own_app else ACTIONS_LOGIN)

    @cached_property
    def _own_login(self) -> str | None:
        with suppress(ApiError):  # only a personal token has a user
            return parsed(User, self.api.get("/user")).login
        return None

    @cached_property
    def _own_app(self) -> str | None:
        # REST does not tell an app's token whose it is.
        with suppress(ApiError, KeyError, TypeError):
            reply = self.api.send("POST", self.api.graphql_url, {"query": "{viewer {login}}"})
            return parsed(User, reply["data"]["viewer"]).login.removesuffix("[bot]")
        return None

    def _find(self, path: str, **query: str | int) -> Any:
        try:
            return self.api.get(f"{self.url}/{path}", **query)
        except ApiError as error:
            if error.status == 404:
                return None
            raise
