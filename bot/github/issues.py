"""The issues that the bot opened."""

import time

from bot.github.api import PAUSES, ApiError
from bot.github.payloads import Issue
from bot.github.remote import Remote, parsed


class Issues:
    """Like a comment, an issue is known by its author and by the marker at its very start."""

    def __init__(self, remote: Remote) -> None:
        self._remote = remote
        self._url = f"{remote.url}/issues"

    def find(self, marker: str) -> list[Issue]:
        """Closed ones too."""
        pages = self._remote.api.pages(self._url, state="all", creator=self._remote.login)
        issues = (parsed(Issue, each) for page in pages for each in page)
        return [each for each in issues if each.body.startswith(marker)]

    def open(self, marker: str, title: str, body: str) -> Issue:
        """Open one with `body`, which starts with `marker`, once: also if a reply is lost."""
        pauses = list(PAUSES)
        while True:
            try:
                reply = self._remote.api.post_once(self._url, {"title": title, "body": body})
                return parsed(Issue, reply)
            except ApiError as error:
                if not error.uncertain:
                    raise
                time.sleep(pauses.pop(0))
                if found := self.find(marker):
                    return found[0]
                if not pauses:
                    raise
