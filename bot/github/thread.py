"""The bot's comments on one pull request or issue."""

import time
from collections.abc import Sequence
from contextlib import suppress

from bot.github.api import PAUSES, ApiError
from bot.github.payloads import Comment
from bot.github.remote import Remote, parsed


class Thread:
    """A comment is known by its marker: an HTML comment at its very start, where no foreign text
    can get. Since anyone can paste a marker, the author counts too."""

    def __init__(self, remote: Remote, number: int) -> None:
        self._remote = remote
        self._url = f"{remote.url}/issues/{number}/comments"

    def find(self, *markers: str) -> list[Comment]:
        """The bot's comments that start with one of `markers`, oldest first."""
        pages = self._remote.api.pages(self._url)
        comments = (parsed(Comment, each) for page in pages for each in page)
        return [c for c in comments if c.body.startswith(markers) and self._remote.is_self(c.user)]

    def add(self, marker: str, body: str) -> None:
        """Post `body`, which starts with `marker`, once: also if a reply is lost on the way."""
        for tries, pause in enumerate(PAUSES, 1):
            try:
                self._remote.api.post_once(self._url, {"body": body})
            except ApiError as error:
                if not error.uncertain:
                    raise
                time.sleep(pause)
                if found := self.find(marker):
                    self._delete(found[1:])
                    return
                if tries == len(PAUSES):
                    raise
            else:
                if tries > 1:  # an earlier try may have landed after the look for it
                    self.keep_first(marker)
                return

    def keep_first(self, marker: str) -> None:
        self._delete(self.find(marker)[1:])

    def replace(self, found: Sequence[Comment], marker: str, body: str) -> None:
        """Make `body` the one comment in place of those `found`, which may be gone by now."""
        self._delete(found[1:])
        if found:
            try:
                self._remote.api.send("PATCH", self._comment_url(found[0]), {"body": body})
            except ApiError as error:
                if error.status != 404:
                    raise
            else:
                return
        self.add(marker, body)

    def _delete(self, comments: Sequence[Comment]) -> None:
        for comment in comments:
            with suppress(ApiError):  # the next write tries again
                self._remote.api.send("DELETE", self._comment_url(comment))

    def _comment_url(self, comment: Comment) -> str:
        return f"{self._remote.url}/issues/comments/{comment.id}"
