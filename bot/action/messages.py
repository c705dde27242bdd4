"""What the bot says, apart from reports. All of it is Markdown; foreign text goes in as code."""

import shlex
from collections.abc import Iterable
from itertools import accumulate
from textwrap import shorten

from bot.action.plan import Plan
from bot.config import Config
from bot.github.commands import COMMAND
from bot.github.selection import Selection
from bot.report.markdown import code, fence

MOST_NAMES = 12
MOST_ROWS = 100

#: Plain text.
NO_FORKS = (
    "`stage: all` holds a write token, so it does not run a fork's code; "
    "use the three jobs of workflows/benchmark.yml"
)

_USAGE = f"""\
| Command | Does |
|---|---|
| `{COMMAND}` | Runs every suite; or all that is owed, if a label or trailer names one |
| `{COMMAND} NAME…` | Runs these suites, runners or presets |
| `{COMMAND} --runner NAME` | Only on this runner |
| `{COMMAND} --filter REGEX` | Only the rows whose names match |
| `{COMMAND} --benchmark GLOB` | Runs only those benchmarks or variants |
| `{COMMAND} --compare NAME` | Adds a stored run as a column |
| `{COMMAND} --base-env K=A --head-env K=B` | Compares two settings, and sets no status |
| `{COMMAND} --base-image A --head-image B` | The same for two tags of the runner's image |
| `{COMMAND} --rebuild` | Uses no kept build |
| `{COMMAND} --changed` | Runs what the change, labels and trailers select, which may be nothing |
| `{COMMAND} SHA` | Approves and runs a fork's head commit, given in full |
| `{COMMAND} accept REASON` | Turns the statuses green for the regressions reported on the head |
| `{COMMAND} help` | Shows this |"""


def names(each: Iterable[str]) -> str:
    listed = list(each)
    more = f" and {len(listed) - MOST_NAMES} more" if len(listed) > MOST_NAMES else ""
    return ", ".join(map(code, listed[:MOST_NAMES])) + more


def parameters(plan: Plan) -> str:
    """Plain text for the report's title."""
    words = list(plan.runners_by_suite)
    words += [f"--benchmark {shlex.quote(glob)}" for glob in plan.chosen]
    words += ["--filter", shlex.quote(plan.filter)] if plan.filter else []
    words += [f"--compare {name}" for name in plan.compare]
    return " ".join([*words, *map(shlex.quote, plan.experiment.words())])


def queued(plan: Plan, run_url: str) -> str:
    runners = dict.fromkeys(job.runner for job in plan.shards)
    what = f"{names(plan.runners_by_suite)} on {names(runners)}"
    kind = "Experiment" if plan.experiment else "Benchmarks"
    return f"⏳ **{kind} queued** for `{plan.sha[:7]}`: {what} · [workflow run]({run_url})"


def nothing_to_start(*, draft: bool) -> str:
    if draft:
        return f"A draft starts only what a label, a trailer or {COMMAND} asks for."
    return "All that is owed is measured or queued."


def cause(error: object) -> str:
    return code(shorten(str(error), 1000, placeholder=" …"))


def not_started(error: object) -> str:
    return f"⚠️ **No benchmark was started:** {cause(error)}"


def explained(headline: str, selection: Selection) -> str:
    reasons = "\n".join(f"- {cause(reason)}" for reason in selection.reasons[:MOST_ROWS])
    return f"{headline}\n\n{reasons}"


def approval(sha: str, arguments: str = "") -> str:
    return (
        "This pull request comes from a fork, so its code runs only when someone with write "
        "permission names the commit that they reviewed, in full. A later push needs a new "
        f"approval. To run the current head, comment:\n\n{command_line(sha, arguments)}"
    )


def command_line(sha: str, arguments: str) -> str:
    return fence(f"{COMMAND} {sha} {arguments}".strip())


def help_for(config: Config) -> str:
    rows = [
        f"| {code(name)} | {len(suite.benchmarks)} | {names(config.runners_of(name))} |"
        for name, suite in config.suites.items()
    ]
    presets = [f"- {code(name)}: {names(members)}" for name, members in config.presets.items()]
    blocks = [_USAGE, "\n".join(["| Suite | Benchmarks | Runners |\n|---|--:|---|", *_first(rows)])]
    return "\n\n".join(blocks + (["Presets:", "\n".join(_first(presets))] if presets else []))


def _first(lines: list[str]) -> list[str]:
    """As many lines as fit in a comment."""
    count = sum(size <= 25_000 for size in accumulate(len(line) + 1 for line in lines))
    return lines[:count] + ([f"\n… and {len(lines) - count} more"] if lines[count:] else [])
