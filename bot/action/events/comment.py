"""`/benchmark`, from a comment or a dispatch."""

import re
from dataclasses import replace

from bot.action import messages
from bot.action.context import ActionContext, optional
from bot.action.events.accept import accept
from bot.action.events.experiment import start_experiment
from bot.action.events.owed import assess
from bot.action.events.pin_commits import pin
from bot.action.events.request import CommandRequest, RefusedError
from bot.action.events.start_run import start
from bot.action.plan import Decision
from bot.errors import InputError, OutageError
from bot.github.commands import COMMAND, Accept, Help, Measure, find_command, parse_arguments
from bot.github.payloads import PullRequest
from bot.github.selection import select_for_command
from bot.report.markdown import code


def on_comment(action: ActionContext, config_path: str) -> Decision:
    event, comment = action.event, action.event.comment
    if not (event.action == "created" and event.issue and event.issue.pull_request is not None):
        return Decision(reason="this is no new comment on a pull request")
    if not (comment and comment.user) or comment.user.is_bot:
        return Decision(reason="the comment is not a person's")
    if (arguments := find_command(comment.body)) is None:
        return Decision(reason=f"no line outside quotes and code starts with {COMMAND}")
    sender = comment.user.login
    request = CommandRequest(
        action,
        config_path,
        event.issue.number,
        sender,
        arguments,
        f"to={comment.id}",
        comment.created_at,
    )
    reaction = "confused"
    try:
        if not action.github.may_write(sender):
            message = f"`{COMMAND}` needs write permission, which {code(sender)} does not have."
            raise RefusedError(message, f"{message} A maintainer can run it.")
        decision = _obey(request)
        reaction = "rocket" if decision.plan else "+1"
    except RefusedError as refusal:
        decision = Decision(reason=str(refusal), passed=not refusal.fork)
        request.reply(refusal.markdown, refusal.kind)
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
    if not (number := action.event.pull_number):
        typed = str(inputs.get("pull-request") or "").strip()
        raise InputError(f"the input `pull-request` needs a pull request's number, not {typed!r}")
    arguments = str(inputs.get("arguments") or "").strip()
    arguments = arguments if (pasted := find_command(arguments)) is None else pasted
    sender = action.event.sender.login if action.event.sender else "a dispatch"
    key = f"run={action.workflow.run_id}"
    try:
        return _obey(CommandRequest(action, config_path, number, sender, arguments, key))
    except RefusedError as refusal:
        action.workflow.summarize(refusal.markdown)
        raise


def _obey(request: CommandRequest) -> Decision:
    command = parse_arguments(request.arguments)
    pull = request.action.github.pull(request.number)
    if pull.state != "open":
        raise InputError("this pull request is closed; reopen it first")
    if isinstance(command, Help):
        request.reply(messages.help_for(pin(request.action, pull, request.config_path).config))
        return Decision(reason="the command asks for help")
    if isinstance(command, Accept):
        accept(request, pull, command.reason)
        return Decision(reason="the command accepts regressions")
    return _measure(request, pull, command)


def _measure(request: CommandRequest, pull: PullRequest, command: Measure) -> Decision:
    action = request.action
    fork = pull.is_fork_of(action.workflow.repository)
    if fork and action.stage != "plan":
        raise RefusedError(messages.NO_FORKS, messages.not_started(messages.NO_FORKS), fork=True)
    pinned = pin(action, pull, request.config_path)
    taken = {*pinned.config.suites, *pinned.config.runners, *pinned.config.presets}
    commits = [word for word in command.words if _is_commit(word, taken)]
    command = replace(command, words=[word for word in command.words if word not in commits])
    debt = assess(action, pinned)
    if "--changed" not in command.flags:
        selection = select_for_command(debt.selection, debt.asked, command)
    elif command.words or command.narrows:
        raise InputError("--changed chooses the suites itself, so it takes no names and no filter")
    elif debt.asked.conflict:
        raise InputError(debt.asked.conflict)
    else:
        selection = debt.selection
    _check_commits(pull.head.sha, [commit.lower() for commit in commits], command, fork=fork)
    if command.experiment and not selection.pairs:
        raise InputError("the change selects no suite; name one for the experiment")
    plan = (start_experiment if command.experiment else start)(action, debt, selection, command)
    return Decision(plan, selection.names, "; ".join(selection.reasons))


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
    raise RefusedError(f"name the pull request's head in full: {head}", lead + cure, fork=fork)
