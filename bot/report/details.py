"""What each benchmark ran, and the command that measures some of its rows again."""

import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import NamedTuple

from bot.compare.result import BenchmarkDetail, Comparison
from bot.results import BenchmarkRun, Target
from bot.text import clip, counted, duration

_MOST_CHARACTERS = 200
_WORD = re.compile(r"[^\W_]+|.", re.DOTALL)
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
    if run.chooses_gpu:
        return ", choosing its own GPU"
    return f", on GPU {', '.join(map(str, run.gpus))}" if run.gpus else ""


def _without_results(output: str) -> str:
    """Drop JSON and XML lines from the output, since the tables already show those results."""
    kept = (line for line in output.splitlines() if not _DATA_LINE.fullmatch(clip(line, 400)))
    return "\n".join(kept).strip("\n")


def _assignments(run: BenchmarkRun) -> str:
    return "\n".join(f"{name}={shlex.quote(value)}" for name, value in run.env.items())


class Wanted(NamedTuple):
    """Something to measure again. What is left out stands for all."""

    runner: str
    suite: str
    benchmark: str = ""
    variant: str = ""
    row: str = ""

    @property
    def target(self) -> Target:
        return Target(self.suite, self.benchmark, self.variant)


def reproduce_command(
    comparison: Comparison, wanted: Sequence[Wanted], more: Sequence[str] = ()
) -> str:
    """One command for all that are on the first one's runner. For many, it selects more widely."""
    runner = wanted[0].runner
    wanted = [each for each in wanted if each.runner == runner and each.suite]
    if not wanted:
        return ""
    base, head = comparison.columns[0], comparison.columns[comparison.candidate]
    commits = {"--base": None if base is head or base.dirty else base.commit}
    commits["--head"] = None if head.dirty else head.commit
    words = [word for flag, commit in commits.items() if commit for word in (flag, commit[:12])]
    if runner and (runner != "default" or len(comparison.runners) > 1):
        words += "--runner", runner
    for suite in dict.fromkeys(each.suite for each in wanted):
        words += "--suite", suite
    titles = _few(e.target.title for e in wanted) or _few(e.benchmark for e in wanted)
    for title in titles:
        words += "--benchmark", _as_glob(title)
    if pattern := _row_filter(list(dict.fromkeys(each.row for each in wanted))):
        words += "--filter", pattern
    return shlex.join(["benchbot", "run", *more, *words, "--keep"])


def _few(names: Iterable[str]) -> list[str]:
    """The distinct names. Empty if one is blank, which means all, or if they are too long."""
    distinct = list(dict.fromkeys(names))
    fits = not distinct[1:] or sum(len(each) + 10 for each in distinct) <= _MOST_CHARACTERS
    return distinct if fits and all(distinct) else []


def _row_filter(names: Sequence[str]) -> str:
    """A short expression that matches all of `names`. Empty if it would match every row.

    If the names are too long, write their common start once and drop words from their ends.
    """
    if not all(names):
        return ""
    if _few(names):
        rows = "|".join(map(_literal, names))
        return f"^({rows})$" if names[1:] else f"^{rows}$"
    split = [[*map(_literal, _WORD.findall(name)), "$"] for name in names]
    shared = sum(
        1 for _ in takewhile(lambda words: len(set(words)) == 1, zip(*split, strict=False))
    )
    start = "".join(split[0][:shared])
    pattern = f"^{start}" if start else ""
    for end in range(shared + 1, max(map(len, split)) + 1):
        rests = "|".join(dict.fromkeys("".join(words[shared:end]) for words in split))
        if len(rests) > _MOST_CHARACTERS:
            break
        pattern = f"^{start}({rests})"
    return pattern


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
