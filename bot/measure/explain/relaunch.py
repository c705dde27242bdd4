"""One more launch of a variant on one side, under some tools. It is no sample."""

import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from bot.measure.explain.kept_files import KeptFiles
from bot.measure.explain.libraries import Loaded
from bot.measure.explain.tools import Site, Tool
from bot.measure.places import files
from bot.measure.places.process import TIMED_OUT
from bot.measure.places.server import ServerError, Serving
from bot.measure.places.wrapper import Wrapper
from bot.measure.rounds.launch import LaunchSpec
from bot.measure.rounds.variant_rounds import VariantRounds
from bot.measure.sides.side import Side
from bot.results import SideName

T = TypeVar("T")

#: Starts a side's server under a tool.
ServeUnder = Callable[[LaunchSpec, Side, Wrapper], AbstractContextManager[Serving]]

#: A launch is ended after a minute and the time of this many rounds.
_PATIENCE = 10
#: Writing a server's trace takes minutes, and its client waits for that.
_SERVER_SECONDS = 600
#: For a sampler to find a server's processes.
_ATTACHING_SECONDS = 0.3


@dataclass
class Relaunched:
    """One finished launch. Its tools' files are deleted at the side's next launch."""

    side: Side
    variant: VariantRounds
    kept: KeptFiles
    #: By name, the tools that took part, and why each other one could not.
    sites: dict[str, Site] = field(default_factory=dict)
    refusals: dict[str, str] = field(default_factory=dict)
    #: Why the launch failed.
    problem: str | None = None
    #: The names of its rows.
    printed: set[str] = field(default_factory=set)
    seconds: float = 0.0

    @property
    def timed_out(self) -> bool:
        return (self.problem or "").startswith(TIMED_OUT)

    def read(self, tool: Tool[T]) -> T | None:
        """What the tool saw, which is also kept as an artifact. Raises OSError."""
        if not (site := self.sites.get(tool.NAME)):
            return None
        place, deadline = self.side.place, self.side.shell.deadline
        try:
            seen = place.call(tool.read, site, deadline.allow(deadline.seconds_left))
        except OSError:
            deadline.check()
            raise
        found = (match for each in place.call(files.find, site.kept, ["**"]) for match in each)
        written = {file: Path(match.name) for match in found for file in match.files}
        self.kept.keep(self.side.name, place, self.variant.spec.target, written, within=tool.NAME)
        return seen


@dataclass(frozen=True)
class Relauncher:
    variant: VariantRounds
    sides: Mapping[SideName, Side]
    serve: ServeUnder
    kept: KeptFiles
    loaded: Loaded

    @property
    def has_server(self) -> bool:
        return bool(self.variant.spec.benchmark.server)

    def launch(
        self, name: SideName, tools: Sequence[Tool[Any]], case_filter: str | None, seconds: float
    ) -> Relaunched:
        """The first tool is the outermost. `seconds` is a guess at the launch's length.

        A tool wraps the server, if there is one. With no tool that applies, nothing starts.
        """
        side, launched = self.sides[name], self.variant.sides[name]
        done, run = Relaunched(side, self.variant, self.kept), launched.samples.run
        wrapper = self._wrap(done, tools, seconds)
        if not done.sites:
            return done
        spec = self.variant.spec
        limit = min(60 + _PATIENCE * run.seconds / max(run.rounds, 1), spec.benchmark.timeout)
        limit += _SERVER_SECONDS if self.has_server else 0
        try:
            with self.serve(spec, side, wrapper) if self.has_server else nullcontext() as server:
                if server and wrapper.argv:
                    self._begin(done, tools)
                started, own = time.monotonic(), Wrapper(env=wrapper.env) if server else wrapper
                done.problem, done.printed = launched.launcher.launch_under(
                    own, case_filter, limit, server
                )
                done.seconds = time.monotonic() - started
        except ServerError as error:
            done.problem = error.reason
        return done

    def clear(self) -> None:
        """A tool's own files can be large, and hold what the process had in memory."""
        for side in self.sides.values():
            with suppress(OSError):
                side.place.call(files.make_empty, self._folder(side))

    def _wrap(self, done: Relaunched, tools: Sequence[Tool[Any]], seconds: float) -> Wrapper:
        side, spec, together = done.side, self.variant.spec, Wrapper()
        env, suite = self.variant.sides[side.name].launcher.env, spec.target.suite
        checkouts = side.folders(suite).checkout, side.heads[suite].folders.checkout
        command = spec.benchmark.run or ""
        loaded = self.loaded.get((side.name, spec.target), [])
        nearby = [
            path
            for (name, target), paths in self.loaded.items()
            if (name, target.suite) == (side.name, suite)
            for path in paths
        ]
        # Prefixed, since the launch may have another value under the same name.
        secrets = {**{f"OTHER_{name}": value for name, value in spec.secrets.items()}, **env}
        side.place.call(files.make_empty, self._folder(side))
        for tool in tools:
            folder = self._folder(side) / tool.NAME
            site = Site(
                folder, env, secrets, checkouts, seconds, self.has_server, command, loaded, nearby
            )
            try:
                side.place.call(files.make_empty, folder)
                wrapper = side.place.call(tool.wrap, site)
            except OSError as error:
                done.refusals[tool.NAME], wrapper = error.strerror or str(error), None
            if wrapper:
                done.sites[tool.NAME] = site
                together = Wrapper(together.argv + wrapper.argv, together.env | wrapper.env)
        return together

    def _begin(self, done: Relaunched, tools: Sequence[Tool[Any]]) -> None:
        for tool in (each for each in tools if each.NAME in done.sites):
            done.side.place.call(tool.begin, done.sites[tool.NAME])
        time.sleep(_ATTACHING_SECONDS)

    def _folder(self, side: Side) -> Path:
        return side.folders(self.variant.spec.target.suite).root / "trace"
