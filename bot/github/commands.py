"""The `/benchmark` command. Its arguments are data: nothing here or later gives them to a shell."""

import re
import shlex
from dataclasses import dataclass, field

from bot.config.experiment import Experiment, Settings
from bot.errors import InputError, suggest
from bot.filters import check_filter
from bot.github.prose import plain_lines

COMMAND = "/benchmark"
MAX_LENGTH = 1000
OPTIONS = (
    *("--runner", "--benchmark", "--filter", "--compare"),
    *("--base-env", "--head-env", "--base-image", "--head-image"),
)
FLAGS = ("--changed", "--rebuild")

# Phones and word processors put these in place of what was typed.
_TYPOGRAPHY = str.maketrans({"\u201c": '"', "\u201d": '"', "\u2018": "'", "\u2019": "'"})


@dataclass(frozen=True)
class Help:
    pass


@dataclass(frozen=True)
class Accept:
    reason: str


@dataclass(frozen=True)
class Measure:
    #: Suites, runners and presets, and perhaps a commit.
    words: list[str] = field(default_factory=list)
    runners: list[str] = field(default_factory=list)
    filter: str | None = None
    compare: list[str] = field(default_factory=list)
    #: Those of `FLAGS` that were given.
    flags: list[str] = field(default_factory=list)
    #: Globs for benchmarks and variants.
    benchmarks: list[str] = field(default_factory=list)
    experiment: Experiment = field(default_factory=Experiment)

    @property
    def narrows(self) -> bool:
        return bool(self.runners or self.filter or self.benchmarks)

    @property
    def arguments(self) -> str:
        """As they could be typed again."""
        options = [("--runner", name) for name in self.runners]
        options += [("--benchmark", glob) for glob in self.benchmarks]
        options += [("--filter", self.filter)] if self.filter else []
        options += [("--compare", name) for name in self.compare]
        given = (word for option in options for word in option)
        return shlex.join([*self.words, *self.flags, *given, *self.experiment.words()])


def find_command(comment: str) -> str | None:
    """The arguments of the first line that starts with the command."""
    matches = (re.fullmatch(rf"{COMMAND}(\s.*)?", line, re.I) for line in plain_lines(comment))
    return next(((match[1] or "").strip() for match in matches if match), None)


def parse_arguments(text: str) -> Help | Accept | Measure:
    if len(text) > MAX_LENGTH:
        raise InputError(f"a command may have {MAX_LENGTH:,} characters at most")
    first, rest = [*text.split(maxsplit=1), "", ""][:2]
    if first.lower() in ("help", "--help", "-h"):
        return Help()
    if first.lower().removesuffix(":") == "accept":
        if not rest:
            raise InputError(f"say why the regression is fine: {COMMAND} accept REASON")
        return Accept(rest.strip())
    return _parse_measure(_split(text))


def split_names(text: str) -> list[str]:
    return re.findall(r"[^\s,;`]+", text)


def _split(text: str) -> list[str]:
    lexer = shlex.shlex(text.translate(_TYPOGRAPHY), posix=True)
    lexer.whitespace_split = True
    lexer.whitespace += "\N{NO-BREAK SPACE}"
    lexer.quotes += "`"
    # A backslash or a hash belongs to the regular expression that it is in.
    lexer.escape = lexer.commenters = ""
    try:
        return [re.sub("^[\N{EM DASH}\N{EN DASH}]", "--", word) for word in lexer]
    except ValueError:
        raise InputError("a quotation mark is not closed") from None


def _parse_measure(words: list[str]) -> Measure:
    given: dict[str, list[str]] = {name: [] for name in ("", *OPTIONS)}
    flags = []
    remaining = iter(words)
    for word in remaining:
        if not word.startswith("-"):
            given[""].append(word)
            continue
        if word.lower() in FLAGS:
            flags.append(word.lower())
            continue
        option, equals, value = word.partition("=")
        if option.lower() not in OPTIONS:
            raise InputError(f"there is no option {option!r}; {suggest(option, OPTIONS + FLAGS)}")
        value = value if equals else next(remaining, "")
        if not value or value in OPTIONS + FLAGS:
            raise InputError(f"{option} needs a value")
        given[option.lower()].append(value)

    def names(option: str) -> list[str]:
        return list(dict.fromkeys(split_names(" ".join(given[option]))))

    def settings(side: str) -> Settings:
        if len(images := given[f"--{side}-image"]) > 1:
            raise InputError(f"--{side}-image is given twice")
        return Settings.parse(given[f"--{side}-env"], next(iter(images), None))

    wanted, experiment = _filter(given["--filter"]), Experiment(settings("base"), settings("head"))
    return Measure(
        names(""),
        names("--runner"),
        wanted,
        names("--compare"),
        flags,
        given["--benchmark"],
        experiment,
    )


def _filter(given: list[str]) -> str | None:
    if len(given) > 1:
        raise InputError("--filter is given twice; join the expressions with |")
    return check_filter(given[0]) if given else None
