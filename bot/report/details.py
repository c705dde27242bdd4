"""What each benchmark ran, and the command that measures one of its rows again."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from bot.compare.result import BenchmarkDetail, Comparison
from bot.results import BenchmarkRun
from bot.text import clip, counted, duration

_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")
# A line of JSON or XML: brackets, a key, a whole document on one line, an item of a list, a tag.
_DATA_LINE = re.compile(
    r"""\s*[\[\]{},]+\s*
    | \s*"[^"]*"\s*:.* | .*[{,]\s*"[^"]*"\s*:.*[\]}],?\s*
    | \s+(?:"[^"]*"|[-+.\deE]+|true|false|null),?\s*
    | \s*<[?!/]?\w.*>\s*""",
    re.VERBOSE,
)


@dataclass(frozen=True, slots=True)
class Detail:
    name: str
    effort: str
    command: str
    #: `KEY=value` lines, for head, and for base where that differs.
    env: str
    base_env: str
    output: str
    reproduce: str

    @classmethod
    def of(cls, detail: BenchmarkDetail, runner: str, reproduce: str) -> "Detail":
        head, base = detail.head, detail.base
        return cls(
            name=" / ".join(filter(None, (runner, *head.target))),
            effort=f"{counted(head.rounds, 'round')}, {duration(head.seconds)}{_cards(head)}",
            command=head.command,
            env=_assignments(head),
            base_env=_assignments(base) if base and base.env != head.env else "",
            output=_without_results(head.output),
            reproduce=reproduce,
        )


def _cards(run: BenchmarkRun) -> str:
    return f", on GPU {' and '.join(map(str, run.gpus))}" if run.gpus else ""


def _without_results(output: str) -> str:
    """What the command said to people. The end of its JSON or XML is in the tables already."""
    kept = (line for line in output.splitlines() if not _DATA_LINE.fullmatch(clip(line, 400)))
    return "\n".join(kept).strip("\n")


def _assignments(run: BenchmarkRun) -> str:
    return "\n".join(f"{name}={shlex.quote(value)}" for name, value in run.env.items())


def reproduce_command(
    comparison: Comparison,
    runner: str,
    suite: str,
    benchmark: str,
    row: str,
    more: Sequence[str] = (),
) -> str:
    """`benchmark` is a target's title. It and the row may be empty, and then all are run."""
    if not suite:
        return ""
    base, head = comparison.columns[0], comparison.columns[comparison.candidate]
    options = {
        "--base": base.commit[:12] if base.commit and base is not head and not base.dirty else "",
        "--head": head.commit[:12] if head.commit and not head.dirty else "",
        "--runner": "" if runner == "default" and len(comparison.runners) < 2 else runner,
        "--suite": suite,
        "--benchmark": _as_glob(benchmark),
        "--filter": row and f"^{_literal(row)}$",
    }
    words = [word for option in options.items() if option[1] for word in option]
    return shlex.join(["benchbot", "run", *more, *words, "--keep"])


def _as_glob(title: str) -> str:
    return "".join(each if _can_be_pasted(each) else "?" for each in title)


def _can_be_pasted(character: str) -> bool:
    return character.isprintable() and character != "`"


def _literal(name: str) -> str:
    """A regular expression for `name` that survives being shown, copied and pasted."""
    return "".join(
        each if _can_be_pasted(each) else _by_number(each)
        for each in _SPECIAL.sub(r"\\\g<0>", name)
    )


def _by_number(character: str) -> str:
    number = ord(character)
    return f"\\x{number:02x}" if number < 256 else f"\\U{number:08x}"
