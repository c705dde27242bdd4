"""One `/benchmark` that someone typed, and the bot's reply to it."""

from dataclasses import dataclass
from datetime import datetime

from bot.action.context import ActionContext
from bot.errors import InputError
from bot.github.posts import Thread

_REPLY = "<!-- benchbot:reply "


class RefusedError(InputError):
    """A refusal with a longer Markdown text for the reply."""

    def __init__(
        self, message: str, markdown: str, *, fork: bool = False, kind: str = _REPLY
    ) -> None:
        super().__init__(message)
        self.markdown, self.kind = markdown, kind
        #: It refused to run a fork's code, so the gate has not passed.
        self.fork = fork


@dataclass(frozen=True)
class CommandRequest:
    action: ActionContext
    config_path: str
    number: int
    sender: str
    arguments: str
    #: Identifies this request's reply, so that a re-run does not post it again.
    key: str
    #: When the comment was posted, by GitHub's clock. None for a dispatch.
    typed: datetime | None = None

    def reply(self, text: str, kind: str = _REPLY) -> None:
        self.action.workflow.summarize(text)
        self.post(text, kind)

    def post(self, text: str, kind: str = _REPLY) -> None:
        thread, marker = Thread(self.action.github, self.number), f"{kind}{self.key} -->"
        thread.replace(thread.find(marker), marker, f"{marker}\n{text}")
