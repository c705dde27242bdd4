"""`/benchmark`, from a comment or a dispatch."""

import re
from dataclasses import dataclass, replace

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.pin_commits import pin
from bot.action.events.start_run import announce, make_plan
from bot.action.plan import Decision
from bot.errors import InputError, OutageError
from bot.github.commands import COMMAND, Accept, Help, Measure, find_command, parse_arguments
from bot.github.directives import read_directives
from bot.github.payloads import PullRequest
from bot.github.posts import Thread
from bot.github.records import ACCEPTED, About
from bot.github.selection import select_for_command
from bot.github.statuses import Statuses
from bot.report.markdown import code

_REPLY = "<!-- benchbot:reply "


class _RefusedError(InputError):
    """A refusal that has more to say in a comment than in a log."""

    def __init__(self, message: str, markdown: str, *, fork: bool = False) -> None:
        super().__init__(message)
        self.markdown = markdown
        #: What was refused is a fork's code, which so stays unmeasured.
        self.fork = fork


@dataclass(frozen=True)
class _Request:
    action: ActionContext
    config_path: str
    number: int
    sender: str
    arguments: str
    #: Tells this request's reply from any other, so that a re-run does not repeat it.
    key: str

    def reply(self, text: str, kind: str = _REPLY) -> None:
        self.action.workflow.summarize(text)
        self.post(text, kind)

    def post(self, text: str, kind: str = _REPLY) -> None:
        thread, marker = Thread(self.action.github, self.number), f"{kind}{self.key} -->"
        thread.replace(thread.find(marker), marker, f"{marker}\n{text}")


def on_comment(action: ActionContext, config_path: str) -> Decision:
    event, comment = action.event, action.event.comment
    if not (event.action == "created" and event.issue and event.issue.pull_request is not None):
        return Decision(reason="this is no new comment on a pull request")
    if not (comment and comment.user) or comment.user.is_bot:
        return Decision(reason="the comment is not a person's")
    if (arguments := find_command(comment.body)) is None:
        return Decision(reason=f"no line outside quotes and code starts with {COMMAND}")
    sender = comment.user.login
    request = _Request(
        action, config_path, event.issue.number, sender, arguments, f"to={comment.id}"
    )
    reaction = "confused"
    try:
        if not action.github.may_write(sender):
            message = f"`{COMMAND}` needs write permission, which {code(sender)} does not have."
            raise _RefusedError(message, f"{message} A maintainer can run it.")
        decision = _obey(request)
        reaction = "rocket" if decision.plan else "+1"
    except _RefusedError as refusal:
        decision = Decision(reason=str(refusal), passed=not refusal.fork)
        request.reply(refusal.markdown)
    except OutageError as error:
        with optional("reply"):
            request.post(messages.not_started(error))
        raise
    except InputError as error:
        decision = Decision(reason=str(error))
        request.reply(
            f"{messages.not_started(error)}\n\n`{COMMAND} help` lists the suites and options."
        )
    with optional("react"):
        action.github.react(comment.id, reaction)
    return decision


def on_dispatch(action: ActionContext, config_path: str) -> Decision:
    """GitHub lets only those with write permission dispatch. A refusal fails their run."""
    inputs = action.event.inputs
    typed = str(inputs.get("pull-request") or "").strip()
    if not (match := re.fullmatch(r"(?:#|\S+/pull/)?([0-9]{1,10})(/\w*)?", typed)):
        raise InputError(f"the input `pull-request` needs a pull request's number, not {typed!r}")
    arguments = str(inputs.get("arguments") or "").strip()
    arguments = arguments if (pasted := find_command(arguments)) is None else pasted
    sender = action.event.sender.login if action.event.sender else "a dispatch"
    key = f"run={action.workflow.run_id}"
    try:
        return _obey(_Request(action, config_path, int(match[1]), sender, arguments, key))
    except _RefusedError as refusal:
        action.workflow.summarize(refusal.markdown)
        raise


def _obey(request: _Request) -> Decision:
    command = parse_arguments(request.arguments)
    pull = request.action.github.pull(request.number)
    if pull.state != "open":
        raise InputError("this pull request is closed; reopen it first")
    if isinstance(command, Help):
        request.reply(messages.help_for(pin(request.action, pull, request.config_path).config))
        return Decision(reason="the command asks for help")
    if isinstance(command, Accept):
        _accept(request, pull, command.reason)
        return Decision(reason="the command accepts regressions")
    return _measure(request, pull, command)


def _measure(request: _Request, pull: PullRequest, command: Measure) -> Decision:
    action = request.action
    fork = pull.is_fork_of(action.workflow.repository)
    if fork and action.stage != "plan":
        raise _RefusedError(messages.NO_FORKS, messages.not_started(messages.NO_FORKS), fork=True)
    pinned = pin(action, pull, request.config_path)
    taken = {*pinned.config.suites, *pinned.config.runners, *pinned.config.presets}
    commits = [word for word in command.words if _is_commit(word, taken)]
    command = replace(command, words=[word for word in command.words if word not in commits])
    asked = read_directives(pull.body, pull.label_names)
    selection = select_for_command(pinned.config, asked, command)
    _check_commits(pull.head.sha, [commit.lower() for commit in commits], command, fork=fork)
    return announce(action, pull, make_plan(action, pinned, selection, command), selection)


def _is_commit(word: str, names: set[str]) -> bool:
    """A full SHA is never a name, whatever a pull request calls its suites."""
    return bool(re.fullmatch("[0-9a-fA-F]{7,64}", word)) and (len(word) >= 40 or word not in names)


def _check_commits(head: str, given: list[str], command: Measure, *, fork: bool) -> None:
    """A fork needs every digit, because a commit with a given short prefix is cheap to make."""
    moved = [commit for commit in given if not head.startswith(commit)]
    if not moved and (head in given or not fork):
        return
    lead = f"`{moved[0][:12]}` is not the head of this pull request. " if moved else ""
    if fork:
        cure = messages.approval(head, command.arguments)
    else:
        cure = f"To run the head:\n\n{messages.command_line(head, command.arguments)}"
    raise _RefusedError(f"name the pull request's head in full: {head}", lead + cure, fork=fork)


def _accept(request: _Request, pull: PullRequest, reason: str) -> None:
    sha = pull.head.sha
    statuses = Statuses(request.action.github, sha)
    known = statuses.of_suites()
    green = {"state": "success", "description": f"Accepted by {request.sender}: {reason}"}
    accepted = {name: old.model_copy(update=green) for name, old in known.items() if old.acceptable}
    blocked = [name for name, status in known.items() if status.red and name not in accepted]
    rest = ""
    if blocked:
        rest = f"\n\nFailures and broken budgets cannot be accepted: {messages.names(blocked)}."
    if not accepted:
        message = f"No status on `{sha[:7]}` is red for regressions alone, so none was accepted."
        raise _RefusedError(message, message + rest)
    # The record comes first, so that no status is ever green without one.
    what = f"the regressions in {messages.names(accepted)} on `{sha[:7]}`"
    text = f"✅ {code(request.sender)} accepted {what}: {code(reason)}{rest}"
    request.reply(f"{About.of(accepted, [sha]).line}\n{text}", ACCEPTED)
    statuses.sum_up(known | statuses.update(accepted, known))
