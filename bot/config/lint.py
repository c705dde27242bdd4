"""What in a valid config is probably a mistake. It is only warned of."""

import re
from collections.abc import Iterator

from bot.config.fields import variables_in
from bot.config.matrix import varying
from bot.config.root import Config
from bot.config.rows import glob_matches
from bot.errors import suggest

_QUOTED_OR_COMMENT = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*"|(?<!\S)#.*""")
_CONDITION = re.compile(r"(?:(?:if|elif|while|until|test|command -v)\s|\[|!|\(\()")


def unknown_places(config: Config) -> Iterator[str]:
    """A warning for each runner, suite or benchmark in `rows:` that the config lacks.

    It is no error, since an imported history has suites of its own.
    """
    if not config.suites:
        return
    declared = {
        "runner": list(config.runners),
        "suite": list(config.suites),
        "benchmark": [name for suite in config.suites.values() for name in suite.benchmarks],
    }
    for place, names in declared.items():
        for glob in dict.fromkeys(getattr(rule, place) for rule in config.rows):
            if glob and not any(glob_matches(glob, name) for name in names):
                yield f"In rows, {place} {glob!r} fits none in the config; {suggest(glob, names)}"


def unchecked_lists(config: Config) -> Iterator[str]:
    """A warning for each command in which bash would ignore a failure, even under `-e`."""
    for name, suite in config.suites.items():
        commands = {"setup": suite.setup, "build": suite.build}
        commands |= {f"benchmarks.{key}.run": each.run for key, each in suite.benchmarks.items()}
        for key, command in commands.items():
            if line := next(_unchecked_lines(command or ""), None):
                yield (
                    f"In suites.{name}.{key}, bash goes on if the first part of {line[:80]!r} "
                    "fails; give each part a line of its own, or end the line with `|| exit`"
                )


def unshared_servers(config: Config) -> Iterator[str]:
    """A hint for each server that is started anew for variables which it does not name."""
    for name, suite in config.suites.items():
        for key, benchmark in suite.benchmarks.items():
            if benchmark.server is None:
                continue
            runners = (config.runners[each] for each in config.runners_of(name))
            levels = [*(r.env | {"launcher": r.launcher or ""} for r in runners), suite.env]
            if shared := benchmark.shared_variables:
                if lost := set(shared) - benchmark.shareable(shared, levels):
                    yield (
                        f"In suites.{name}.benchmarks.{key}, `shared-by` saves no start for "
                        f"{min(lost)}, since the server gets it or a value derived from it. "
                        "If only `run` needs that value, write it there"
                    )
                elif "name" in benchmark.matrix_variables - set(shared):
                    yield (
                        f"In suites.{name}.benchmarks.{key}, each `name` has a server of its own. "
                        "If the server never reads it, add `name` to `shared-by`"
                    )
                continue
            varied = varying(benchmark.matrix)
            unnamed = sorted(benchmark.shareable(varied, levels), key=varied.index)
            by_run = [each for each in unnamed if each in variables_in(benchmark.run or "")]
            lead = f"In suites.{name}.benchmarks.{key}, every variant starts a server of its own."
            if names := ", ".join(by_run or unnamed):
                key_with = f"`shared-by: [{names}]`" if by_run else "`shared-by`"
                yield (
                    f"{lead} If the server never reads {names}, not even inside a script, "
                    f"{key_with} saves those starts"
                )


def _unchecked_lines(command: str) -> Iterator[str]:
    """`a && b` with more to follow. A condition, such as `[ -d x ] && rm -r x`, is meant so."""
    bare = _QUOTED_OR_COMMENT.sub(lambda match: "''" if match[0][0] in "'\"" else "", command)
    joined = re.sub(r"\\\n|(?<=&&)\s*\n|(?<=\|)\s*\n", " ", bare)
    lines = [" ".join(line.split()) for line in re.split(r"[\n;]", joined) if line.strip()]
    for line in lines[:-1]:
        if "&&" in line and "||" not in line and not _CONDITION.match(line):
            yield line
