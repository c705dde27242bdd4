"""`/benchmark`, from a comment or a dispatch."""

import re
from dataclasses import dataclass, replace

from bot.errors import InputError
from bot.flows.action import wording
from bot.flows.action.plan import Decision
from bot.flows.action.queue import announce, make_plan
from bot.flows.action.stage import Stage, optional
from bot.flows.action.subject import pin
from bot.github.api import ApiError
from bot.github.commands import COMMAND, Accept, Help, Measure, find_command, parse_arguments
from bot.github.directives import read_directives
from bot.github.payloads import PullRequest
from bot.github.records import ACCEPTED, About
from bot.github.selection import select_for_command
from bot.github.statuses import Statuses
from bot.github.thread import Thread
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
class _Order:
    stage: Stage
    config_path: str
    number: int
    sender: str
    arguments: str
    #: Tells this order's reply from any other, so that a re-run does not repeat it.
    key: str

    def reply(self, text: str, kind: str = _REPLY) -> None:
        self.stage.workflow.summarize(text)
        self.post(text, kind)

    def post(self, text: str, kind: str = _REPLY) -> None:
        thread, marker = Thread(self.stage.remote, self.number), f"{kind}{self.key} -->"
        thread.replace(thread.find(marker), marker, f"{marker}\n{text}")


def on_comment(stage: Stage, config_path: str) -> Decision:
    event, comment = stage.event, stage.event.comment
    if not (event.action == "created" and event.issue and event.issue.pull_request is not None):
        return Decision(reason="this is no new comment on a pull request")
    if not (comment and comment.user) or comment.user.is_bot:
        return Decision(reason="the comment is not a person's")
    if (arguments := find_command(comment.body)) is None:
        return Decision(reason=f"no line outside quotes and code starts with {COMMAND}")
    sender = comment.user.login
    order = _Order(stage, config_path, event.issue.number, sender, arguments, f"to={comment.id}")
    reaction = "confused"
    try:
        if not stage.remote.may_write(sender):
            message = f"`{COMMAND}` needs write permission, which {code(sender)} does not have."
            raise _RefusedError(message, f"{message} A maintainer can run it.")
        decision = _obey(order)
        reaction = "rocket" if decision.plan else "+1"
    except _RefusedError as refusal:
        decision = Decision(reason=str(refusal), passed=not refusal.fork)
        order.reply(refusal.markdown)
    except ApiError as error:
        with optional("reply"):
            order.post(wording.not_started(error))
        raise
    except InputError as error:
        decision = Decision(reason=str(error))
        order.reply(
            f"{wording.not_started(error)}\n\n`{COMMAND} help` lists the suites and options."
        )
    with optional("react"):
        stage.remote.react(comment.id, reaction)
    return decision


def on_dispatch(stage: Stage, config_path: str) -> Decision:
    """GitHub lets only those with write permission dispatch. A refusal fails their run."""
    inputs = stage.event.inputs
    typed = str(inputs.get("pull-request") or "").strip()
    if not (match := re.fullmatch(r"(?:#|\S+/pull/)?([0-9]{1,10})(/\w*)?", typed)):
        raise InputError(f"the input `pull-request` needs a pull request's number, not {typed!r}")
    arguments = str(inputs.get("arguments") or "").strip()
    arguments = arguments if (pasted := find_command(arguments)) is None else pasted
    sender = stage.event.sender.login if stage.event.sender else "a dispatch"
    key = f"run={stage.workflow.run_id}"
    try:
        return _obey(_Order(stage, config_path, int(match[1]), sender, arguments, key))
    except _RefusedError as refusal:
        stage.workflow.summarize(refusal.markdown)
        raise


def _obey(order: _Order) -> Decision:
    command = parse_arguments(order.arguments)
    pull = order.stage.remote.pull(order.number)
    if pull.state != "open":
        raise InputError("this pull request is closed; reopen it first")
    if isinstance(command, Help):
        order.reply(wording.help_for(pin(order.stage, pull, order.config_path).config))
        return Decision(reason="the command asks for help")
    if isinstance(command, Accept):
        _accept(order, pull, command.reason)
        return Decision(reason="the command accepts regressions")
    return _measure(order, pull, command)


def _measure(order: _Order, pull: PullRequest, command: Measure) -> Decision:
    stage = order.stage
    fork = pull.is_fork_of(stage.workflow.repository)
    if fork and stage.name != "plan":
        raise _RefusedError(wording.NO_FORKS, wording.not_started(wording.NO_FORKS), fork=True)
    subject = pin(stage, pull, order.config_path)
    taken = {*subject.config.suites, *subject.config.runners, *subject.config.presets}
    commits = [word for word in command.words if _is_commit(word, taken)]
    command = replace(command, words=[word for word in command.words if word not in commits])
    asked = read_directives(pull.body, pull.label_names)
    selection = select_for_command(subject.config, asked, command)
    _check_commits(pull.head.sha, [commit.lower() for commit in commits], command, fork=fork)
    return announce(stage, pull, make_plan(stage, subject, selection, command), selection)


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
        cure = wording.approval(head, command.arguments)
    else:
        cure = f"To run the head:\n\n{wording.command_line(head, command.arguments)}"
    raise _RefusedError(f"name the pull request's head in full: {head}", lead + cure, fork=fork)


def _accept(order: _Order, pull: PullRequest, reason: str) -> None:
    sha = pull.head.sha
    statuses = Statuses(order.stage.remote, sha)
    known = statuses.of_suites()
    green = {"state": "success", "description": f"Accepted by {order.sender}: {reason}"}
    accepted = {name: old.model_copy(update=green) for name, old in known.items() if old.acceptable}
    blocked = [name for name, status in known.items() if status.red and name not in accepted]
    rest = ""
    if blocked:
        rest = f"\n\nFailures and broken budgets cannot be accepted: {wording.names(blocked)}."
    if not accepted:
        message = f"No status on `{sha[:7]}` is red for regressions alone, so none was accepted."
        raise _RefusedError(message, message + rest)
    # The record comes first, so that no status is ever green without one.
    what = f"the regressions in {wording.names(accepted)} on `{sha[:7]}`"
    text = f"✅ {code(order.sender)} accepted {what}: {code(reason)}{rest}"
    order.reply(f"{About.of(accepted, [sha]).line}\n{text}", ACCEPTED)
    statuses.sum_up(known | statuses.update(accepted, known))
