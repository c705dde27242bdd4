"""One `/benchmark` that someone typed, and the bot's reply to it."""

from dataclasses import dataclass
from datetime import datetime

from bot.action.context import ActionContext
from bot.errors import InputError
from bot.github.posts import Thread

_REPLY = "<!-- benchbot:reply "


class RefusedError(InputError):
    """A refusal that has more to say in a comment than in a log."""

    def __init__(
        self, message: str, markdown: str, *, fork: bool = False, kind: str = _REPLY
    ) -> None:
        super().__init__(message)
        self.markdown, self.kind = markdown, kind
        #: What was refused is a fork's code, which so stays unmeasured.
        self.fork = fork


@dataclass(frozen=True)
class CommandRequest:
    action: ActionContext
    config_path: str
    number: int
    sender: str
    arguments: str
    #: Tells this request's reply from any other, so that a re-run does not repeat it.
    key: str
    #: By GitHub's clock. A dispatch does not say.
    typed: datetime | None = None

    def reply(self, text: str, kind: str = _REPLY) -> None:
        self.action.workflow.summarize(text)
        self.post(text, kind)

    def post(self, text: str, kind: str = _REPLY) -> None:
        thread, marker = Thread(self.action.github, self.number), f"{kind}{self.key} -->"
        thread.replace(thread.find(marker), marker, f"{marker}\n{text}")
