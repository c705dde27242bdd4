"""What goes around a launch on Slurm's node, where no agent runs. It needs only basic tools.

Slurm's options and variables can change a step's folder and drop its variables. And only a cluster
that tracks processes by cgroup ends a step's daemons.
"""

import re
from dataclasses import replace

from bot.measure.places.process import Finished

#: An enclosing `sbatch --export` hands its choice down to every step through these.
EXPORT_ALL = {"SLURM_EXPORT_ENV": "ALL", "SRUN_EXPORT_ENV": "ALL"}
_EXPORT = re.compile(r"""(?<!\S)(--export(?:=|\s+)["']?)(?:(?i:ALL|NONE|NIL)(?![\w=])|(\S))""")

#: With this, each task says when its command began and ended, in microseconds.
TIMED = {"BENCHBOT_TIMED": "1"}
_RAN = re.compile(r"(?:^ *\d+: )?benchbot-ran (\d+) (\d+)\r?\n", re.MULTILINE)

#: Its arguments are the side's checkout and the command.
STEP = r"""
if [ "$BENCHBOT_CHECKOUT" != "$1" ]; then
  echo "The runner's launcher does not pass on the side's variables" >&2
  exit 2
fi
cd "$1" || exit
shift
mark=$$-$RANDOM-$RANDOM
sweep() {
  for file in $(grep -lszxF "BENCHBOT_STEP=$mark" /proc/[0-9]*/environ); do
    kill -KILL "${file//[^0-9]}" 2>/dev/null
  done
}
# Slurm stops a step with SIGKILL. This orphan outlasts that, and sweeps when the pipe closes.
exec {alive}> >(exec >/dev/null 2>&1; set -m; { read -r; sweep; } <&0 &)
trap : INT TERM
began=${BENCHBOT_TIMED:+${EPOCHREALTIME:-$(date +%s%6N)}}
BENCHBOT_STEP=$mark "$@" {alive}>&-
status=$?
if [ "$began" ]; then
  ended=${EPOCHREALTIME:-$(date +%s%6N)}
  echo "benchbot-ran ${began/[.,]} ${ended/[.,]}" >&2
fi
sweep
exit $status
"""


def timed_on_node(done: Finished) -> Finished:
    """With the time of its slowest task. Slurm's own, to start and end a step, hides a slowdown."""
    spans = (int(ended) - int(began) for began, ended in _RAN.findall(done.aside))
    seconds = max((each / 1e6 for each in spans), default=done.seconds)
    return replace(done, seconds=seconds, log=_RAN.sub("", done.log))


def exporting_all(launcher: str) -> str:
    """`--export` may add variables, and may not take the side's away."""
    return _EXPORT.sub(lambda m: f"{m[1]}ALL" + (f",{m[2]}" if m[2] else ""), launcher)
