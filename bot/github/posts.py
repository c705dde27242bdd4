"""The comments and issues that the bot wrote.

Each is known by its marker: an HTML comment at its very start, where no foreign text can get.
Since anyone can paste a marker, the author counts too.
"""

from collections.abc import Sequence
from contextlib import suppress

from bot.github.api import ApiError
from bot.github.payloads import Comment, Issue
from bot.github.repository import RepositoryApi, parsed


class Thread:
    """The bot's comments on one pull request."""

    def __init__(self, github: RepositoryApi, number: int) -> None:
        self._github = github
        self._url = f"{github.url}/issues/{number}/comments"

    def find(self, *markers: str) -> list[Comment]:
        """The bot's comments that start with one of `markers`, oldest first."""
        pages = self._github.api.pages(self._url)
        comments = (parsed(Comment, each) for page in pages for each in page)
        return [c for c in comments if c.body.startswith(markers) and self._github.is_self(c.user)]

    def add(self, marker: str, body: str) -> None:
        """Post `body`, which starts with `marker`, once: also if a reply is lost on the way."""
        if self._github.api.post_once(self._url, {"body": body}, lambda: self.find(marker)).retried:
            self.keep_first(marker)

    def keep_first(self, marker: str) -> None:
        self._delete(self.find(marker)[1:])

    def replace(self, found: Sequence[Comment], marker: str, body: str) -> None:
        """Make `body` the one comment in place of those `found`, which may be gone by now."""
        self._delete(found[1:])
        if found:
            try:
                self._github.api.send("PATCH", self._comment_url(found[0]), {"body": body})
            except ApiError as error:
                if error.status != 404:
                    raise
            else:
                return
        self.add(marker, body)

    def _delete(self, comments: Sequence[Comment]) -> None:
        for comment in comments:
            with suppress(ApiError):  # the next write tries again
                self._github.api.send("DELETE", self._comment_url(comment))

    def _comment_url(self, comment: Comment) -> str:
        return f"{self._github.url}/issues/comments/{comment.id}"


class Issues:
    """The bot's issues."""

    def __init__(self, github: RepositoryApi) -> None:
        self._github = github
        self._url = f"{github.url}/issues"

    def find(self, marker: str, state: str = "all") -> list[Issue]:
        pages = self._github.api.pages(self._url, state=state, creator=self._github.login)
        issues = (parsed(Issue, each) for page in pages for each in page)
        return [each for each in issues if each.body.startswith(marker)]

    def open(self, marker: str, title: str, body: str) -> Issue:
        """Open one with `body`, which starts with `marker`, once: also if a reply is lost."""
        fields = {"title": title, "body": body}
        posted = self._github.api.post_once(
            self._url, fields, lambda: next(iter(self.find(marker)), None)
        )
        return parsed(Issue, posted.reply)

    def close(self, number: int, reason: str) -> None:
        body = {"state": "closed", "state_reason": reason}
        self._github.api.send("PATCH", f"{self._url}/{number}", body)
