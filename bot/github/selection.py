"""Which suites run on which runners, and why."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from bot.config import Config
from bot.config.include import matching
from bot.errors import InputError, suggest
from bot.github.commands import Measure
from bot.github.directives import Directives
from bot.github.touched import touched_by
from bot.shards import chosen_targets

#: A suite and a runner.
Pair = tuple[str, str]


@dataclass
class Selection:
    config: Config
    pairs: set[Pair] = field(default_factory=set)
    #: Names in `ci-exactly` that are none of benchbot's: the project's own jobs.
    others: list[str] = field(default_factory=list)
    #: Plain, foreign text, like `conflict`.
    reasons: list[str] = field(default_factory=list)
    #: Those of the reasons that hint at a mistake.
    doubts: list[str] = field(default_factory=list)
    #: The suites that would run, but that the pull request takes out of the config.
    removed: list[str] = field(default_factory=list)
    #: The suites of which only the touched benchmarks run, each with those.
    touched: dict[str, list[str]] = field(default_factory=dict)
    conflict: str | None = None
    #: It has all that the pull request's labels and trailers select, and no option narrows it.
    as_asked: bool = False

    @property
    def runners_by_suite(self) -> dict[str, list[str]]:
        chosen = {
            suite: [r for r in self.config.runners_of(suite) if (suite, r) in self.pairs]
            for suite in self.config.suites
        }
        return {suite: runners for suite, runners in chosen.items() if runners}

    @property
    def names(self) -> list[str]:
        return [*self.runners_by_suite, *self.others]

    def same_work_as(self, other: "Selection") -> bool:
        return (self.pairs, self.touched, self.conflict) == (
            other.pairs,
            other.touched,
            other.conflict,
        )

    def add(self, source: str, names: Sequence[str]) -> None:
        found = self._look_up(source, names)
        self.pairs |= found
        for suite, _ in found:  # a suite that is asked for by name runs whole
            self.touched.pop(suite, None)
        self.reasons.append(f"{source} selects {_listed(found)}")

    def remove(self, source: str, names: Sequence[str]) -> None:
        found = self._look_up(source, names)
        self.pairs -= found
        self.touched = {s: names for s, names in self.touched.items() if s in self.runners_by_suite}
        runners = sorted({runner for _, runner in found})
        where = f" on {', '.join(runners)}" if 0 < len(runners) < len(self.config.runners) else ""
        self.reasons.append(f"{source} removes {_listed(found)}{where}")

    def doubt(self, reason: str) -> None:
        self.reasons.append(reason)
        self.doubts.append(reason)

    def _look_up(self, source: str, names: Sequence[str]) -> set[Pair]:
        known = _names(self.config)
        for name in names:
            if not _spelling(name, known):
                near = get_close_matches(name, known, n=1)
                hint = f"; did you mean {near[0]!r}?" if near else ""
                self.doubt(f"{source}: {name!r} is no suite, runner or preset{hint}")
        found = _pairs(self.config, names)
        named = {_spelling(name, known) for name in names}
        for suite in self.config.suites:
            if suite in named and not any(name == suite for name, _ in found):
                runners = ", ".join(self.config.runners_of(suite))
                self.doubt(f"{source}: {suite} runs only on {runners}")
        return found


def select_for_change(
    config: Config, asked: Directives, files: Sequence[str] | None, *, config_changed: bool = False
) -> Selection:
    """What a pull request runs unasked. `files` is None if they are too many to know."""
    selection = Selection(config, conflict=asked.conflict, as_asked=True)
    if asked.conflict:
        return selection
    if asked.skip_reason is not None:
        selection.reasons.append(f"skip-ci turns everything off: {asked.skip_reason}")
        return selection
    if asked.exactly is None:
        _add_touched(selection, files, whole=config_changed)
    _follow(selection, asked)
    return selection


def changes_config(files: Sequence[str] | None, path: str, *configs: Config | None) -> bool:
    globs = (glob for each in configs if each for glob in each.include)
    return files is None or path in files or bool(matching(globs, files))


def select_for_command(config: Config, asked: Directives, command: Measure) -> Selection:
    """What the command names; else what the labels and trailers name; else everything."""
    _require("suite, runner or preset", command.words, [*_names(config), "help", "accept"])
    _require("runner", command.runners, list(config.runners))
    selection = Selection(config)
    if command.words:
        selection.add("the command", command.words)
    elif asked.conflict:
        raise InputError(asked.conflict)
    else:
        _follow(selection, asked)
        if not selection.pairs:
            selection.reasons.clear()
            selection.add("the command", ["all"])
            if asked.skip and not _pairs(config, asked.skip) >= selection.pairs:
                selection.remove("ci-skip", asked.skip)
    if command.runners:
        runners = {_spelling(name, list(config.runners)) for name in command.runners}
        selection.pairs = {(s, runner) for s, runner in selection.pairs if runner in runners}
    if not selection.pairs:
        why = next(iter(selection.doubts), "see `suites` in the config")
        raise InputError(f"that selects no suite on any runner; {why}")
    holding = chosen_targets(config, selection.runners_by_suite, command.benchmarks)
    selection.pairs = {(suite, runner) for suite, runner in selection.pairs if suite in holding}
    if not command.narrows:
        own = select_for_change(config, asked, []).pairs
        selection.as_asked = not command.words or (bool(own) and own <= selection.pairs)
    return selection


def _follow(selection: Selection, asked: Directives) -> None:
    if asked.exactly is not None:
        selection.add("ci-exactly", asked.exactly)
        known = _names(selection.config)
        selection.others = [n for n in dict.fromkeys(asked.exactly) if not _spelling(n, known)]
    if asked.extra:
        selection.add("ci-extra", asked.extra)
    if asked.skip:
        selection.remove("ci-skip", asked.skip)
    for names in asked.added:
        selection.add(f"the label benchmarks:{','.join(names)}", names)


def _add_touched(selection: Selection, files: Sequence[str] | None, *, whole: bool) -> None:
    """A changed config may have changed any benchmark, so it runs the suites `whole`."""
    for name, suite in selection.config.suites.items():
        if files is None:
            cause, names = "a change too large to list" if suite.all_paths else None, None
        else:
            file, names = touched_by(files, name, suite)
            cause, names = file and f"the change to {file}", None if whole else names
        if cause:
            selection.pairs |= {(name, runner) for runner in selection.config.runners_of(name)}
            part = f" (only {', '.join(names)})" if names else ""
            selection.reasons.append(f"{cause} selects {name}{part}")
            selection.touched |= {name: names} if names else {}
    if not selection.pairs:
        selection.reasons.append("the change touches no suite's paths")


def _names(config: Config) -> list[str]:
    return [*config.suites, *config.runners, *config.presets, "all"]


def _spelling(name: str, known: Sequence[str]) -> str | None:
    """The known name that was meant, in whichever letter case it was typed."""
    return name if name in known else next((k for k in known if k.lower() == name.lower()), None)


def _pairs(config: Config, names: Iterable[str]) -> set[Pair]:
    """The named suites on the named runners. Naming only one kind means all of the other."""
    spelt = filter(None, (_spelling(name, _names(config)) for name in names))
    members = {member for name in spelt for member in config.presets.get(name, [name])}
    suites = config.suites.keys() & members
    runners = config.runners.keys() & (members - suites)
    if "all" in members or (runners and not suites):
        suites = set(config.suites)
    return {(s, r) for s in suites for r in config.runners_of(s) if not runners or r in runners}


def _require(kind: str, names: Iterable[str], known: Sequence[str]) -> None:
    for name in names:
        if not _spelling(name, known):
            raise InputError(f"there is no {kind} {name!r}; {suggest(name, known)}")


def _listed(pairs: set[Pair]) -> str:
    return ", ".join(sorted({suite for suite, _ in pairs})) or "nothing"
