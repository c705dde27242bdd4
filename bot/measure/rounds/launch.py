"""One launch of a benchmark on one side, and the rows that it gives."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from bot.config.matrix import Variant
from bot.config.rows import Lookup
from bot.config.suite import Benchmark
from bot.errors import InputError
from bot.formats import NoResultsError, has_aiter_table
from bot.formats.from_config import apply_settings
from bot.masking import mask
from bot.measure.places.capture import is_cut
from bot.measure.places.place import PlaceError
from bot.measure.places.process import Finished
from bot.measure.places.server import CommandWith, Serving
from bot.measure.places.shell import Command, Shell
from bot.measure.places.wrapper import Wrapper
from bot.measure.rounds.artifacts import Artifacts, Keep
from bot.measure.rounds.masked_reading import mask_texts, read_masked
from bot.measure.rounds.result_files import ResultFiles, sizes
from bot.measure.sides.folders import Folders
from bot.results import Failure, Reading, Row, Target
from bot.text import expand, one_line


@dataclass
class Launch:
    rows: list[Row] = field(default_factory=list)
    #: The cases that failed.
    failures: list[Failure] = field(default_factory=list)
    #: Set when the launch as a whole failed. It then has no rows.
    fault: Failure | None = None
    output: str = ""
    retries: int = 0
    #: The command reported at least one case, wanted or not. Rows from `sizes` do not count.
    printed: bool = False
    #: How many further rows it gave, which the user's `--filter` leaves out.
    unwanted: int = 0

    @property
    def failed(self) -> bool:
        """It crashed, or every case reported an error."""
        return bool(self.fault or (self.failures and not self.rows))


@dataclass(frozen=True)
class LaunchSpec:
    """What is launched, on either side."""

    target: Target
    benchmark: Benchmark
    variant: Variant
    settings: Lookup
    #: The user's filter.
    wanted: re.Pattern[str] | None
    #: The variables whose secrets are kept out of names.
    secrets: Mapping[str, str]


@dataclass(frozen=True)
class SideFiles:
    folders: Folders
    heads: Folders
    shared: Path
    #: Its TMPDIR, which may lead to the side's folder through a link.
    tmpdir: Path
    #: `$BENCHBOT_OUTPUT`.
    output: Path
    #: The `sizes` of its own config, expanded. Head's are tried too, but need not match there.
    sizes: Sequence[str]


class Launcher:
    def __init__(
        self, shell: Shell, command_with: CommandWith, spec: LaunchSpec, own: SideFiles, keep: Keep
    ) -> None:
        benchmark, command = spec.benchmark, command_with({})
        self._shell, self._spec, self._plugins = shell, spec, own.folders.plugins
        self._command, self._command_with = command, command_with

        def expanded(globs: Sequence[str]) -> list[str]:
            return [expand(glob, command.env) for glob in globs]

        results, artifacts = expanded(benchmark.results), expanded(benchmark.artifacts)
        self._sizes = own.sizes, expanded(benchmark.sizes)
        self._artifacts = Artifacts(shell.place, command.cwd, own.output, artifacts, keep)
        self._files = ResultFiles(shell.place, own.folders, results, benchmark.format)
        named = *results, *artifacts, *self._sizes[0], *self._sizes[1]
        #: Globs that are read after a launch, and that a parallel launch could also write.
        self.files = [each for each in named if not Path(each).is_relative_to(own.output)]
        self._output = own.output
        # With `$BENCHBOT_HEAD`, base prints head's folder too.
        folders = own.folders.root, own.tmpdir.parent, own.heads.root
        self._own_path = re.compile(rf"(?:{'|'.join(re.escape(str(f)) for f in folders)})/(src/)?")
        self._shared = str(own.shared)

    @property
    def env(self) -> Mapping[str, str]:
        return self._command.env

    @property
    def unmatched_artifacts(self) -> list[str]:
        """The globs that matched nothing, as written in the config."""
        globs = enumerate(self._spec.benchmark.artifacts)
        return [glob for number, glob in globs if self._artifacts.matched.get(number) is False]

    def launch(self, case_filter: str | None, server: Serving | None = None) -> Launch:
        command = self._filtered(self._beside(server, {}), case_filter)
        launch = self._attempt(command, server)
        while launch.fault and command.text and launch.retries < self._spec.benchmark.retries:
            launch = replace(self._attempt(command, server), retries=launch.retries + 1)
        return launch

    def launch_under(
        self, tool: Wrapper, case_filter: str | None, seconds: float, server: Serving | None = None
    ) -> tuple[str | None, set[str]]:
        """Launch under a tool, without sampling. Returns the error, if any, and the row names."""
        command = self._filtered(self._beside(server, tool.env).under(tool.argv), case_filter)
        command = self._with_clear_output(command, server)
        with self._files.of_one_launch():
            done = self._start(command, seconds)
            # No other part of the report shows this launch's output.
            said = done.problem and one_line(self._without_folders(done.tail), 200)
            problem = f"{done.problem}: {said}" if said else done.problem
            return problem, {row.name for row in self._collect(done).rows}

    def _beside(self, server: Serving | None, env: Mapping[str, str]) -> Command:
        if server:
            return replace(self._command_with({**server.env, **env}), server=server.process)
        return self._command_with(env) if env else self._command

    def _filtered(self, command: Command, case_filter: str | None) -> Command:
        """Add the filter, and the pytest plugin that filtering and profiling need."""
        if not case_filter and "BENCHBOT_SAMPLED" not in command.env:
            return command
        path = ":".join(filter(None, (command.env.get("PYTHONPATH"), str(self._plugins))))
        narrowing = {"BENCHMARK_FILTER": case_filter} if case_filter else {}
        return replace(command, env={**command.env, "PYTHONPATH": path, **narrowing})

    def _with_clear_output(self, command: Command, server: Serving | None) -> Command:
        if not server:
            return replace(command, emptied=self._output)
        server.clear(self._output)
        return command

    def _attempt(self, command: Command, server: Serving | None) -> Launch:
        if not command.text:
            with self._artifacts.of_one_launch():
                return self._collect(Finished(None, 0.0, "", ""))
        command = self._with_clear_output(command, server)
        with self._files.of_one_launch(), self._artifacts.of_one_launch():
            return self._collect(self._start(command, self._spec.benchmark.timeout))

    def _start(self, command: Command, timeout: float) -> Finished:
        benchmark = self._spec.benchmark
        prints = not benchmark.results and benchmark.format != "time"
        if benchmark.format == "time":
            command = replace(command, timed=True)
        return self._shell.launch(command, timeout, keep_stdout=prints, fail_if=benchmark.fail_if)

    def _collect(self, done: Finished) -> Launch:
        problem, output = done.problem, done.tail
        try:
            reading = self._read(done)
        except PlaceError:
            raise
        except InputError as error:
            reading = Reading("", [])
            problem = problem or f"no results: {self._clean(str(error))}"
        if not problem:
            files = sizes(self._shell.place, self._command.cwd, *self._sizes)
            reading.rows += files.rows
            reading.failures += files.failures
        launch = self._named(reading, output)
        if problem:
            # Its error rows tell what went wrong; its values are not to be trusted.
            launch.rows, launch.printed = [], bool(launch.failures)
            launch.fault = Failure(self._spec.variant.label or None, problem, output=output)
        return launch

    def _read(self, done: Finished) -> Reading:
        benchmark, secrets = self._spec.benchmark, self._spec.secrets
        if benchmark.format == "time":
            return Reading(
                "time", [Row(self._spec.target.benchmark, "time", "s", "lower", done.seconds)]
            )
        if benchmark.results:
            return self._files.read(done.aside, secrets)
        text, source = done.stdout, "standard output"
        # aiter's scripts print their tables with its logger, which writes to standard error.
        if has_aiter_table(done.aside):
            if is_cut(done.aside):
                raise InputError("standard error is too long to read whole; add `2>&1` to `run`")
            text, source = f"{text}\n{done.aside}", "standard output and error"
        try:
            return read_masked(text, source, benchmark.format, done.aside, secrets)
        except NoResultsError:
            if benchmark.run and (done.stdout.strip() or not benchmark.sizes):
                raise
        return Reading("sizes", [])

    def _named(self, reading: Reading, output: str) -> Launch:
        """The wanted rows and failures, under names that are the same on both sides."""
        mask_texts(reading, self._spec.secrets)
        for row in reading.rows:
            row.name, row.case = self._name(row.name), row.case or row.name
            row.aliases = self._names(row.aliases)
        reading.failures = [
            replace(
                each,
                name=each.name and self._name(each.name),
                reason=mask(each.reason, self.env),
                aliases=self._names(each.aliases),
                output=output,
            )
            for each in reading.failures
        ]
        reading = apply_settings(reading, self._spec.settings)
        rows, failures = reading.rows, reading.failures
        printed = any(row.origin == "output" for row in rows) or bool(failures)
        if wanted := self._spec.wanted:
            rows = [row for row in rows if any(map(wanted.search, (row.name, *row.aliases)))]
            failures = [
                each
                for each in failures
                if not each.name or any(map(wanted.search, (each.name, *each.aliases)))
            ]
        unwanted = len(reading.rows) - len(rows)
        return Launch(rows, failures, output=output, printed=printed, unwanted=unwanted)

    def _clean(self, text: str) -> str:
        return mask(self._without_folders(text), self.env)

    def _without_folders(self, text: str) -> str:
        """Strip the side's paths, which differ between sides and between runs."""
        return self._own_path.sub("", text.replace(str(self._output), "$BENCHBOT_OUTPUT"))

    def _names(self, names: tuple[str, ...]) -> tuple[str, ...]:
        return names and tuple(map(self._name, names))

    def _name(self, name: str) -> str:
        name = self._without_folders(name).replace(self._shared, "$BENCHBOT_SHARED")
        return self._spec.variant.qualify(name)
