"""The config as a whole, and how its levels override one another."""

from collections.abc import Iterable
from dataclasses import replace

from pydantic import model_validator
from pydantic_core import PydanticCustomError

from bot.config.budget import Budget
from bot.config.fields import Duration, Name, Percent, Rounds, Section, Several
from bot.config.format import CustomFormat
from bot.config.rows import Lookup, RowRule, RowSettings
from bot.config.runner import Runner
from bot.config.suite import Benchmark, FailOn, Gate, Suite
from bot.errors import suggest
from bot.results import Machine, Place, RowKey

#: What decides where code runs and what the bot writes. A pull request cannot change these.
TRUSTED_KEYS = ("runners", "templates", "data_branch")


class Checkout(Section):
    """What a side's checkout holds."""

    submodules: bool = False
    """Check out submodules, recursively."""
    lfs: bool = False
    """Fetch Git LFS files."""
    history: bool = False
    """Fetch earlier commits and their tags, as `git describe` needs."""
    merge: bool = False
    """Measure a pull request's merge commit against its first parent."""


class Config(Section):
    """benchbot's configuration."""

    include: Several[str] = []
    """Globs for files with more `suites`, `rows` and `budgets`, from the top of the repository."""
    title: str = "Benchmarks"
    """The start of the report's title."""
    threshold: Percent = 0.02
    """Smaller changes are never called regressions."""
    fail_threshold: Percent = 0.0
    """Smaller regressions are shown, and do not fail the gate."""
    rounds: Rounds = Rounds()
    """How long each benchmark is measured."""
    fail_on: Gate = ["regression", "budget", "failure", "missing", "incomparable", "geomean"]
    """What fails the gate. docs/gate.md explains each word."""
    deadline: Duration = 5 * 3600.0
    """When a job stops and reports what there is."""
    checkout: Checkout = Checkout()
    """What a side's checkout holds."""
    presets: dict[Name, Several[Name]] = {}
    """Names for lists of suites and runners."""
    runners: dict[Name, Runner] = {"default": Runner()}
    """The classes of machines, by name."""
    suites: dict[Name, Suite] = {}
    """The suites, by name."""
    rows: list[RowRule] = []
    """Settings for single rows."""
    budgets: list[Budget] = []
    """Absolute limits and expected values."""
    templates: str = ".github/benchbot"
    """A folder of the repository whose templates replace the shipped ones of the same name."""
    data_branch: Name = "benchbot-data"
    """The branch that holds the stored runs."""

    @model_validator(mode="after")
    def _names_exist(self) -> "Config":
        if not self.runners:
            raise ValueError("`runners` is empty; name a runner, or leave the key out")
        for name, suite in self.suites.items():
            _require(suite.runners, list(self.runners), "runner", ("suites", name, "runners"))
        for name, members in self.presets.items():
            known = [*self.suites, *self.runners]
            _require(members, known, "suite or runner", ("presets", name))
        return self

    def runners_of(self, suite: str) -> list[str]:
        """A suite without benchmarks gives the same answer anywhere, so by default it runs once."""
        own = self.suites[suite]
        if own.runners or own.benchmarks:
            return own.runners or list(self.runners)
        return [min(self.runners, key=lambda name: not self.runners[name].lacks_gpu)]

    def runner_for(self, name: str, suites: Iterable[str]) -> Runner:
        """The runner as a job of these suites uses it.

        Without benchmarks the job takes no GPU, nor a GPU's machine that its suites do not name.
        """
        runner, own = self.runners[name], [self.suites[suite] for suite in suites]
        if any(each.benchmarks for each in own):
            return runner
        if not (runner.lacks_gpu or any(each.runners for each in own)):
            runner = runner.hosted()
        return runner.model_copy(update={"gpus": 0, "launcher": None})

    def gate_of(self, suite: str) -> list[FailOn]:
        own = self.suites[suite].fail_on if suite in self.suites else None
        return self.fail_on if own is None else own

    def gate_for_files(self, suite: str) -> list[FailOn]:
        """Nothing says that two result files should hold the same rows, unless the config does."""
        own = self.suites[suite].fail_on if suite in self.suites else None
        if own is None and "fail_on" not in self.model_fields_set:
            return ["regression", "budget", "failure"]
        return self.gate_of(suite)

    def owes_kernels(self, suite: str) -> bool:
        """Whether comparing the suite's kernels is part of the gate, and not only advice."""
        own = self.suites.get(suite)
        if own is None or not own.reads_kernels:
            return False
        return not own.benchmarks or "kernel" in self.gate_of(suite)

    def benchmark(self, suite: str, name: str) -> Benchmark | None:
        return self.suites[suite].benchmarks.get(name) if suite in self.suites else None

    def only_custom_format(self) -> CustomFormat | None:
        """The `{regex: …}` or `{csv: …}` of the benchmarks, if they have just one."""
        formats = (b.format for suite in self.suites.values() for b in suite.benchmarks.values())
        custom = [each for each in formats if isinstance(each, CustomFormat)]
        return custom[0] if custom and all(each == custom[0] for each in custom) else None

    def rounds_of(self, suite: str, benchmark: str) -> Rounds:
        rounds = Rounds().overridden_by(self.rounds)
        own = self.benchmark(suite, benchmark)
        return rounds.overridden_by(own.rounds) if own else rounds

    def row_settings(
        self,
        place: Place,
        machine: Machine,
        threshold: float | None = None,
        used: set[int] | None = None,
    ) -> Lookup:
        """The settings of one benchmark's rows. `threshold` overrides all that the config says.

        `used` collects the numbers of the rules that select a row.
        """
        benchmark = self.benchmark(place.suite, place.benchmark)
        levels = benchmark, self.suites.get(place.suite), self.runners.get(place.runner)

        def nearest(key: str) -> float:
            given = (getattr(level, key) for level in (*levels, self) if level)
            return float(next(value for value in given if value is not None))

        plain = RowSettings(nearest("threshold"), nearest("fail_threshold"))
        if not self.rows and threshold is None:
            return lambda *_: plain

        def look_up(name: str, metric: str, *aliases: str) -> RowSettings:
            key, settings = RowKey(*place, name, metric), plain
            for number, rule in enumerate(self.rows):
                if rule.selects(key, machine, aliases):
                    settings = settings.with_rule(rule, name)
                    if used is not None:
                        used.add(number)
            return settings if threshold is None else replace(settings, threshold=threshold)

        return look_up

    def under(self, trusted: "Config") -> "Config":
        """A pull request's config with the default branch's `TRUSTED_KEYS`.

        A suite that only a runner of the pull request's own would run is left out.
        """
        suites = {}
        for name, suite in self.suites.items():
            runners = [runner for runner in suite.runners if runner in trusted.runners]
            if runners or not suite.runners:
                suites[name] = suite.model_copy(update={"runners": runners})
        known = {*suites, *trusted.runners}
        presets = {name: [m for m in each if m in known] for name, each in self.presets.items()}
        update = {key: getattr(trusted, key) for key in TRUSTED_KEYS}
        return self.model_copy(update={**update, "suites": suites, "presets": presets})


def _require(names: list[str], known: list[str], kind: str, within: tuple[str, ...]) -> None:
    for name in names:
        if name not in known:
            message = f"there is no {kind} {name!r}; {suggest(name, known)}"
            raise PydanticCustomError("name", "{message}", {"message": message, "within": within})
