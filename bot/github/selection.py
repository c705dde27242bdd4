"""Which suites run on which runners, and why."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches

from bot.config import Budget, Config
from bot.config.images import repository_of, same_repository
from bot.config.include import matching
from bot.config.touched import touched_by
from bot.errors import InputError, suggest
from bot.github.commands import Measure
from bot.github.configs import PullConfigs
from bot.github.directives import Directives
from bot.github.gate_settings import gate_settings
from bot.github.records import Work
from bot.results import Place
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
    #: The suites that are owed and cannot run, each with the reason.
    missing: dict[str, str] = field(default_factory=dict)
    #: The suites of which only the touched benchmarks run, each with those.
    touched: dict[str, list[str]] = field(default_factory=dict)
    conflict: str | None = None
    #: A pull request's. A result holds only for the one that it was measured with.
    merge_base: str = ""
    #: A pull request's current ones. A result holds only for those that judged it.
    budgets: Sequence[Budget] = ()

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

    def only(self, pairs: set[Pair]) -> "Selection":
        return replace(self, pairs=self.pairs & pairs)

    def work(self, command: Measure | None = None, owed: "Selection | None" = None) -> list[Work]:
        """A command's part of a suite is `narrowed`, unless it covers all that is `owed`."""
        due = {each.suite: each for each in owed.work()} if owed else {}
        found = []
        for suite, runners in self.runners_by_suite.items():
            touched = "\0".join(self.touched.get(suite, ())).encode()
            benchmarks = hashlib.sha256(touched).hexdigest()[:12] if suite in self.touched else ""
            work = Work(suite, tuple(runners), benchmarks, "some", self._basis(suite))
            if command and (command.filter or command.benchmarks):
                work = replace(work, extent="narrowed")
            elif runners == self.config.runners_of(suite) and not benchmarks:
                work = replace(work, extent="whole")
            elif command and (command.runners or not due.get(suite, Work("")).is_within([work])):
                work = replace(work, extent="narrowed")
            found.append(work)
        return found

    def _basis(self, suite: str) -> str:
        benchmarks = self.config.suites[suite].benchmarks
        workload = [(name, each.matrix, each.sizes) for name, each in sorted(benchmarks.items())]
        places = [Place(suite=suite, benchmark=name) for name in benchmarks]
        budgets = sorted(repr(b) for b in self.budgets if any(map(b.selects_place, places)))
        basis = self.merge_base, workload, gate_settings(self.config, suite), budgets
        return hashlib.sha256(repr(basis).encode()).hexdigest()[:8]

    def join(self, other: "Selection", reason: str) -> None:
        """Add the other's suites that this config has. If their benchmarks differ, all run."""
        own = self.runners_by_suite
        for suite, runners in other.runners_by_suite.items():
            if suite not in self.config.suites:
                continue
            before = set(self.pairs), self.touched.get(suite)
            self.pairs |= {(suite, r) for r in self.config.runners_of(suite) if r in runners}
            if suite not in own and other.config is self.config and suite in other.touched:
                self.touched[suite] = other.touched[suite]
            elif self.touched.get(suite) != other.touched.get(suite):
                self.touched.pop(suite, None)
            if before != (self.pairs, self.touched.get(suite)):
                self.reasons.append(f"{reason} {suite}")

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


def select_owed(
    configs: PullConfigs, path: str, asked: Directives, files: Sequence[str]
) -> Selection:
    """What a pull request selects under head's config, and under its base branch's."""
    changed, edited = changes_config(files, path, configs.own, configs.target), configs.edited
    runners = configs.runner_changes.runners
    selection, own, target = (
        select_for_change(
            each, asked, files, config_changed=changed, edited=edited, edited_runners=runners
        )
        for each in (configs.combined, configs.own, configs.target)
    )
    selection.budgets = configs.current_budgets
    selection.join(target, "the base branch's config selects")
    for suite in own.runners_by_suite | target.runners_by_suite:
        if suite in configs.without_runner:
            selection.missing[suite] = f"the default branch has no runner for {suite}"
        elif suite not in selection.config.suites:
            selection.missing[suite] = f"this pull request's config leaves out {suite}"
    for reason in selection.missing.values():
        selection.doubt(reason)
    return selection


def select_for_change(
    config: Config,
    asked: Directives,
    files: Sequence[str],
    *,
    config_changed: bool = False,
    edited: Collection[str] = (),
    edited_runners: Collection[str] = (),
) -> Selection:
    """What one config selects. `edited` are the suites whose own settings are changed."""
    selection = Selection(config, conflict=asked.conflict)
    if asked.conflict:
        return selection
    if asked.skip_reason is not None:
        selection.reasons.append(f"skip-ci turns everything off: {asked.skip_reason}")
        return selection
    if asked.exactly is None:
        _add_touched(selection, files, edited, edited_runners, whole=config_changed)
    _follow(selection, asked)
    return selection


def changes_config(files: Sequence[str], path: str, *configs: Config) -> bool:
    globs = (glob for each in configs for glob in each.include)
    return path in files or bool(matching(globs, files))


def select_for_command(owed: Selection, asked: Directives, command: Measure) -> Selection:
    """What the command names; else all that is owed, if labels or trailers name any; else all."""
    config = owed.config
    _require("suite, runner or preset", command.words, [*_names(config), "help", "accept"])
    _require("runner", command.runners, list(config.runners))
    selection = Selection(config, merge_base=owed.merge_base, budgets=owed.budgets)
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
        selection.join(owed, "the change selects")
        if command.narrows:
            selection.touched.clear()
    if command.runners:
        runners = {_spelling(name, list(config.runners)) for name in command.runners}
        selection.pairs = {(s, runner) for s, runner in selection.pairs if runner in runners}
    if not selection.pairs:
        why = next(iter(selection.doubts), "see `suites` in the config")
        raise InputError(f"that selects no suite on any runner; {why}")
    holding = chosen_targets(config, selection.runners_by_suite, command.benchmarks)
    selection.pairs = {(suite, runner) for suite, runner in selection.pairs if suite in holding}
    return selection


def runners_for_images(config: Config, names: Collection[str], images: Sequence[str]) -> list[str]:
    """The runners whose own image is from the same repository as all of `images`."""
    own = {name: config.runners[name].image for name in names}
    if fitting := [n for n in names if all(same_repository(each, own[n]) for each in images)]:
        return fitting
    allowed = sorted({repository_of(image) or image for image in own.values() if image})
    if not allowed:
        raise InputError(f"runner {', '.join(names)} has no `image`, so it takes no other")
    raise InputError(
        f"an image must be a tag or digest of the runner's own, {' or '.join(allowed)}"
    )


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


def _add_touched(
    selection: Selection,
    files: Sequence[str],
    edited: Collection[str],
    edited_runners: Collection[str],
    *,
    whole: bool,
) -> None:
    """A changed config may have changed any benchmark, so it runs the suites `whole`."""
    for name, suite in selection.config.suites.items():
        file, names = touched_by(files, name, suite)
        cause, names = file and f"the change to {file}", None if whole else names
        if name in edited:
            cause, names = cause or "the change to its settings", None
        runners = selection.config.runners_of(name)
        if changed := [runner for runner in runners if runner in edited_runners]:
            runners, names = runners if cause else changed, None
            cause = cause or f"the change to runner {', '.join(changed)}"
        if cause and "pull-request" not in suite.when:
            selection.reasons.append(f"{cause} does not select {name}, because of its `when`")
        elif cause:
            selection.pairs |= {(name, runner) for runner in runners}
            part = f" (only {', '.join(names)})" if names else ""
            selection.reasons.append(f"{cause} selects {name}{part}")
            selection.touched |= {name: names} if names else {}
    if not selection.reasons:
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
