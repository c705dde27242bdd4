"""A benchmark's server on one side: up for one round's launches, and then gone."""

import socket
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from bot.config import Server
from bot.measure.background import Background
from bot.measure.process import GRACE_SECONDS, Finished, free_port
from bot.measure.shell import Command, Shell
from bot.report.text import duration

#: How long a server has between SIGTERM and SIGKILL. A cancelled job cannot wait that long.
STOP_SECONDS = 10.0
#: The pause between two probes is this share of the wait so far, within these seconds.
_PAUSE_SHARE, _SHORTEST_PAUSE, _LONGEST_PAUSE = 0.03, 0.01, 1.0
#: A client can notice that its server has crashed before the server's shell has exited.
_DYING_SECONDS = 0.2

#: Makes a command, given variables to add to its environment.
CommandWith = Callable[[Mapping[str, str]], Command]


class ServerError(Exception):
    """The server exited, or was not ready in time."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.reason, self.output = reason, output


@dataclass(frozen=True)
class Serving:
    """A server that is ready."""

    process: Background
    env: Mapping[str, str]

    def check(self, *, launch_failed: bool) -> None:
        """Call after each launch, which counts only if the server outlived it."""
        if self.process.has_exited(_DYING_SECONDS if launch_failed else 0):
            raise ServerError("the server exited during a launch")


@contextmanager
def serving(server: Server, start: CommandWith, shell: Shell) -> Iterator[Serving]:
    """Raises ServerError, with the end of the server's log."""
    # A new port each time, since a closed one stays taken for a minute without SO_REUSEADDR.
    port = free_port()
    env = {"BENCHBOT_PORT": str(port)}
    command = start(env)
    try:
        process = shell.start(command)
    except OSError as error:
        raise ServerError(f"the server could not start: {error}") from None
    failure, grace = None, GRACE_SECONDS
    try:
        _wait_until_ready(server, replace(command, server=process), port, shell)
        yield Serving(process, env)
        grace = max(min(STOP_SECONDS, shell.seconds_left), GRACE_SECONDS)
    except ServerError as error:
        failure = error
    finally:
        done = process.stop(grace)
        command.write_log(done)
    if failure:
        raise _explained(failure, done)


def _wait_until_ready(server: Server, command: Command, port: int, shell: Shell) -> None:
    assert command.server
    started, answer = time.monotonic(), ""
    while (waited := time.monotonic() - started) < server.timeout:
        if server.ready:
            probe = shell.probe(replace(command, text=server.ready), server.timeout - waited)
            ready, answer = not probe.problem, probe.tail or answer
        else:
            ready = _is_open(port)
        pause = min(max(waited * _PAUSE_SHARE, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        if command.server.has_exited(0 if ready else pause):
            raise ServerError("the server exited before it was ready")
        if ready:
            return
        shell.check_deadline()
    said = f"`ready` last said: {answer.splitlines()[-1]}" if answer.strip() else ""
    raise ServerError(f"the server was not ready after {duration(server.timeout)}", said)


def _is_open(port: int) -> bool:
    with suppress(OSError), socket.create_connection(("localhost", port), timeout=1):
        return True
    return False


def _explained(failure: ServerError, done: Finished) -> ServerError:
    reason = f"{failure.reason}: {done.problem}" if done.problem else failure.reason
    if done.problem == "exit status 0":
        reason += "; `start` must stay in the foreground"
    return ServerError(reason, "\n".join(filter(None, (done.tail, failure.output))))
