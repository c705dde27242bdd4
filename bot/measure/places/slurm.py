"""One Slurm allocation for a whole job, so that it queues once and both sides meet one node.

The runner's `launcher` asks for it, as typed. Every launch is then a step of it.
"""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from bot.codec import decode
from bot.devices import Pool
from bot.errors import InputError
from bot.masking import mask
from bot.measure.interrupts import Deadline
from bot.measure.places import commands
from bot.measure.places.place import Place, PlaceError
from bot.measure.places.process import GRACE_SECONDS
from bot.measure.places.shell import BASH, LaunchPrefix
from bot.measure.places.slurm_step import EXPORT_ALL, STEP, exporting_all
from bot.results import Machine
from bot.text import one_line

_SRUN, _SALLOC = (re.compile(rf"(?<!\S)(?:\S*/)?{name}(?!\S)") for name in ("srun", "salloc"))
#: Removed from steps, where it would stop a client from running beside its server.
_EXCLUSIVE = re.compile(r"\s--exclusive(=\S+)?(?!\S)")
#: The options of srun and salloc that never take the next word as their value.
_SWITCH = (
    r"-[EHIKOQXZklsuv]+|--(?:bcast|bell|compress|contiguous|disable-status|exact|exclusive"
    r"|get-user-env|hold|immediate|kill-command|kill-on-bad-exit|label|multi-prog|nice|no-\w+"
    r"|overcommit|overlap|oversubscribe|preserve-env|propagate|pty|quiet|quit-on-interrupt|reboot"
    r"|spread-job|unbuffered|use-min-nodes|verbose|whole|x11)"
)
_WORD = r"""(?:"[^"]*"|'[^']*'|\$\([^)]*\)|\S)+"""
#: A variable may hold options, and a colon separates the parts of a heterogeneous job.
_OPTIONS = re.compile(
    rf"(?:(?:\s|\\\n)+(?:{_SWITCH}|(?:-\w|--[\w-]+)\s+(?!-){_WORD}|(?=[-$:]){_WORD})(?!\S))*"
)
_TO_FILE = re.compile(rf"\s(?:--(?:output|error)(?:=|\s+)|-[oe]\s*){_WORD}")
_HOLD = """
env | grep ^SLURM_
echo "benchbot-holds $SLURM_JOB_ID ${SLURM_STEP_NODELIST:-$SLURM_NODELIST}"
exec sleep infinity
"""
_HELD = re.compile(r"benchbot-holds (\d+) (\S+)\n")
_DESCRIBE = (
    "import sys; sys.path[:0] = sys.argv[1:]; import bot.devices as d; d.print_this_machine()"
)
_DESCRIBE_SECONDS = 120
_POLL_SECONDS = 0.05


def asks_slurm(launcher: str) -> bool:
    return bool(_SRUN.search(launcher) or _SALLOC.search(launcher))


def request_of(launcher: str) -> str:
    """Up to the end of Slurm's options. The rest, such as `mpirun`, belongs to each launch."""
    program = _SALLOC.search(launcher) or _SRUN.search(launcher)
    options = program and _OPTIONS.match(launcher, program.end())
    if not options:
        return ""
    srun = _SRUN.search(launcher, options.start(), options.end())
    return launcher[: srun.start() if srun else options.end()]


def _unredirected(launcher: str) -> str:
    """Without srun's files for the streams, which carry the allocation and each launch's rows."""
    srun = _SRUN.search(launcher)
    if not (own := srun and _OPTIONS.match(launcher, srun.end())):
        return launcher
    return launcher[: own.start()] + _TO_FILE.sub("", own[0]) + launcher[own.end() :]


@contextmanager
def allocate(
    launcher: str,
    place: Place,
    cwd: Path,
    env: Mapping[str, str],
    deadline: Deadline,
    say: Callable[[str], None],
) -> Iterator[LaunchPrefix]:
    """Only the deadline limits the wait."""
    say("Asking Slurm for an allocation")
    launcher, env = exporting_all(_unredirected(launcher)), {**env, **EXPORT_ALL}
    srun, salloc = _SRUN.search(launcher), _SALLOC.search(launcher)
    asking = request_of(launcher)
    argv = LaunchPrefix(asking).before([*BASH, _HOLD])
    holder = place.call(commands.start, argv, cwd, env, None)
    try:
        while not (held := _HELD.search(said := place.call(commands.output_of, holder))):
            if place.call(commands.has_exited, holder, _POLL_SECONDS):
                said = one_line(mask(place.call(commands.output_of, holder), env))
                raise InputError(f"Slurm gave no allocation: {said}\nCheck the runner's `launcher`")
            if deadline.seconds_left <= 0:
                raise InputError(
                    f"Slurm gave no allocation before the `deadline`: {one_line(said)}"
                )
        job, nodes = held.groups()
        say(f"Slurm's job {job} holds {nodes}")
        if srun and not salloc:
            own = shlex.join([f"--jobid={job}", "--overlap", f"--nodelist={nodes}"])
            options = _EXCLUSIVE.sub("", launcher[srun.end() :])
            step, variables = f"{launcher[: srun.end()]} {own}{options}", {}
        else:  # salloc describes its allocation in variables, to whatever calls srun
            variables = dict(re.findall(r"^(SLURM_\w+)=(.*)", said, re.MULTILINE))
            variables["SLURM_OVERLAP"] = "1"
            step = _EXCLUSIVE.sub("", launcher[len(asking) :]).strip()
        yield LaunchPrefix(step, variables | EXPORT_ALL, elsewhere=True, around=STEP)
    finally:
        with suppress(PlaceError):
            place.call(commands.stop, holder, GRACE_SECONDS)


def describe_node(
    pool: Pool, prefix: LaunchPrefix, place: Place, cwd: Path, env: Mapping[str, str]
) -> None:
    """Record the GPUs that a step sees."""
    program = [str(place.python), "-I", "-c", _DESCRIBE, str(place.package.parent)]
    argv = LaunchPrefix(request_of(prefix.text) or "srun").before(program)
    variables = {**env, **prefix.env}
    done = place.call(commands.run, argv, cwd, variables, _DESCRIBE_SECONDS, keep_stdout=True)
    # Each task prints one, perhaps after srun's label.
    if printed := re.search(r"\{.*\}", done.stdout):
        pool.unheld.machine = decode(Machine, printed[0].encode(), "what the node told of itself")
    else:
        pool.warn(
            f"The node's GPU is not known, since {place.python} did not run there: "
            f"{one_line(mask(done.log, env), 200)}"
        )
