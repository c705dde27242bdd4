"""A benchmark's server on one side: up for one round's launches, and then gone."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from string import Template

from bot.config.runner import MAX_PARALLEL
from bot.config.suite import Server
from bot.measure.places import commands, files, sockets
from bot.measure.places.process import GRACE_SECONDS, Finished
from bot.measure.places.shell import Command, Shell
from bot.text import duration

#: How long a server has between SIGTERM and SIGKILL. A cancelled job cannot wait that long.
STOP_SECONDS = 10.0
#: The pause between two probes is this share of the wait so far, within these seconds.
_PAUSE_SHARE, _SHORTEST_PAUSE, _LONGEST_PAUSE = 0.03, 0.01, 1.0
#: A client can notice that its server has crashed before the server's shell has exited.
_DYING_SECONDS = 0.2
#: The kernel does not say who made a closed connection, so `ready` must be seen to do it again.
_CONFIRMATIONS = 3
_PORT = re.compile(r"""(?:localhost|127\.0\.0\.1|0\.0\.0\.0|--port)["':=/ ]+(\d{2,5})\b""")
#: Not every port in `start` is the server's own: it may name a database.
_OWN_PORT = re.compile(r"""(?:0\.0\.0\.0|--port|(?<![\w-])PORT)["':= ]+(\d{2,5})\b""")
_PORT_IS_OPEN = ': 2>/dev/null </dev/tcp/localhost/"$BENCHBOT_PORT"'

#: A server that starts beside others may not have opened its port yet.
_given_ports: deque[int] = deque(maxlen=2 * MAX_PARALLEL)

#: Makes a command, given variables to add to its environment.
CommandWith = Callable[[Mapping[str, str]], Command]


class ServerError(Exception):
    """The server exited, or was not ready in time."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.reason, self.output = reason, output


@dataclass
class Serving:
    shell: Shell
    process: int
    env: Mapping[str, str]
    #: What it had put in `$BENCHBOT_OUTPUT` before its first launch.
    _files: list[bytes] | None = None

    def clear(self, output: Path) -> None:
        """Call before each launch. It removes what earlier launches left, and not the server's."""
        if self._files is None:
            self._files = self.shell.place.call(files.contents, output)
        else:
            self.shell.place.call(files.empty_beside, output, self.process, self._files)

    def has_exited(self, within: float) -> bool:
        return self.shell.place.call(commands.has_exited, self.process, within)

    def check(self, *, launch_failed: bool) -> None:
        """Call after each launch, which counts only if the server outlived it."""
        if self.has_exited(_DYING_SECONDS if launch_failed else 0):
            raise ServerError("the server exited during a launch")


@contextmanager
def serving(server: Server, start: CommandWith, shell: Shell) -> Iterator[Serving]:
    """Raises ServerError, with the end of the server's log."""
    env = {"BENCHBOT_PORT": str(_new_port(shell))}
    command = start(env)
    _refuse_stranger(server, command, shell)
    taken = set(shell.place.call(sockets.listening).values())
    try:
        running = Serving(shell, shell.start(command), env)
    except OSError as error:
        raise ServerError(f"the server could not start: {error.strerror}") from None
    failure, grace = None, GRACE_SECONDS
    try:
        _wait_until_ready(server, command, running, taken)
        yield running
        grace = max(min(STOP_SECONDS, shell.deadline.seconds_left), GRACE_SECONDS)
    except ServerError as error:
        failure = error
    finally:
        done = shell.stop(command, running.process, grace)
    if failure:
        raise _explained(failure, done)


def is_given(port: int) -> bool:
    """Whether it has lately been a `$BENCHBOT_PORT`."""
    return port in tuple(_given_ports)


def _new_port(shell: Shell) -> int:
    """A new one each time, since a closed one stays taken for a minute without SO_REUSEADDR."""
    while (port := shell.place.call(commands.free_port)) in _given_ports:
        pass
    _given_ports.append(port)
    return port


def _refuse_stranger(server: Server, start: Command, shell: Shell) -> None:
    """A server that is still up on a fixed port would answer for both sides."""
    if shell.prefix.elsewhere:
        return
    ready, own = (
        Template(t).safe_substitute(start.env) for t in (server.ready or "", server.start)
    )
    for port in map(int, [*_PORT.findall(ready), *_OWN_PORT.findall(own)]):
        if port < 1 << 16 and shell.place.call(commands.is_listening, port):
            raise _stranger_on(port)


def _stranger_on(port: int) -> ServerError:
    return ServerError(f"another server is on port {port}; stop it, or use $BENCHBOT_PORT")


def _check_who_answered(question: Command, running: Serving, taken: set[int], limit: float) -> None:
    """Refuse a server with no port, if `ready` always calls one that was `taken` before it."""
    shell = running.shell
    if shell.prefix.elsewhere or shell.place.call(sockets.listens, running.process):
        return
    suspects = taken & set(shell.place.call(sockets.local_connections).values())
    for _ in range(_CONFIRMATIONS):
        if not suspects:
            return
        before = shell.place.call(sockets.local_connections)
        shell.probe(question, limit, prefixed=True)
        after = shell.place.call(sockets.local_connections)
        suspects &= {after[each] for each in after.keys() - before.keys()}
    if suspects:
        raise _stranger_on(min(suspects))


def _wait_until_ready(server: Server, start: Command, running: Serving, taken: set[int]) -> None:
    shell = running.shell
    question = replace(start, text=server.ready or _PORT_IS_OPEN, server=running.process)
    prefixed = bool(server.ready) or shell.prefix.elsewhere
    started, answer, is_first = time.monotonic(), "", True
    while (waited := time.monotonic() - started) < server.timeout:
        probe = shell.probe(question, server.timeout - waited, prefixed=prefixed)
        answer = probe.tail or answer
        pause = min(max(waited * _PAUSE_SHARE, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        if running.has_exited(pause if probe.problem else 0):
            raise ServerError("the server exited before it was ready")
        if not probe.problem:
            if server.ready and is_first:  # one that was up already answers at once
                _check_who_answered(question, running, taken, server.timeout)
            return
        is_first = False
    said = f"`ready` last said: {answer.splitlines()[-1]}" if answer.strip() else ""
    raise ServerError(f"the server was not ready after {duration(server.timeout)}", said)


def _explained(failure: ServerError, done: Finished) -> ServerError:
    reason = f"{failure.reason}: {done.problem}" if done.problem else failure.reason
    if done.problem == "exit status 0":
        reason += "; `start` must stay in the foreground"
    return ServerError(reason, "\n".join(filter(None, (done.tail, failure.output))))
