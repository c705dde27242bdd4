"""Signs that the two sides are not what the user means to compare."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property
from pathlib import Path
from string import Template

from bot.config import Variant
from bot.config.fields import variables_in
from bot.git import Repo
from bot.job import Job
from bot.measure.sides import lookups, workload
from bot.measure.sides.checkout import EXECUTABLE
from bot.measure.sides.environment import private_folders
from bot.measure.sides.imports import Imports, shown
from bot.measure.sides.interpreters import interpreters
from bot.measure.sides.openings import MOST_WATCHED
from bot.measure.sides.side import Side, is_shared
from bot.measure.sides.users_copies import led_to, users_builds
from bot.measure.sides.watches import Watches, installed_once
from bot.measure.sides.words import (
    HEAD,
    heads_paths,
    possible_programs,
    python_starts,
    read_paths,
    relative_paths,
)
from bot.results import SideName, Target

Envs = Mapping[SideName, Mapping[str, str]]

_SCRIPTS = (".py", ".sh", ".bash", ".jl", ".pl")


class Doubts:
    def __init__(self, job: Job, sides: Mapping[SideName, Side], repo: Repo) -> None:
        self._job, self._sides, self._repo = job, sides, repo
        users = sides["head"].users
        self._files, self.changed = users.files, users.changed
        base, head = self._files.get("base", {}), self._files.get("head", {})
        self._imports = Imports(head, self.changed)
        self.setup_files = workload.setup_files(job, repo, base, head)
        # These dicts are used as ordered sets.
        self.warnings = dict.fromkeys(workload.edited_benchmarks(job))
        self._of_same_code: dict[str, None] = {}
        #: Why a target's sides cannot be compared.
        self.obstacles: dict[Target, str] = {}
        self._one_python: set[str] = set()
        self._answers: dict[tuple[object, ...], list[str]] = {}
        self._inputs: dict[str, set[bytes]] = {}
        self._installed: object = None
        self.watches = Watches(sides, self.setup_files, self._raise)

    @property
    def doubts(self) -> list[str]:
        """Reasons why a pass may not be trustworthy."""
        of_setups = workload.edited_setups(self._job, self.changed, self.setup_files)
        return [*of_setups, *self._of_same_code]

    def note_build(self, side: SideName, suite: str) -> None:
        """Call after head's build, and then after base's, which must not undo it."""
        place = self._sides["head"].place
        if place.is_here:
            before, self._installed = self._installed, place.call(lookups.installed, self._sites)
            if side == "base" and before != self._installed:
                self._one_python.add(suite)

    def examine(self, target: Target, variant: Variant, envs: Envs) -> None:
        """Check one benchmark once both sides are built. If it has a server, check that."""
        benchmark, suite = self._job.benchmark(target), target.suite
        run = self._filled(benchmark.run, target, variant)
        command = self._filled(benchmark.server.start, target, variant) if benchmark.server else run
        self._check_scripts(run)
        commits = [
            *self._one_checkout(command, suite, envs["base"]),
            *self._shared_code(run, command, suite, envs),
        ]
        for side in self._sides.values():
            commits += side.unclear_paths(suite, benchmark.env, variant.env)
            if own := side.builds[suite].replaced:
                commits.append(led_to(f"{side.name}'s build", own, side.folders(suite)))
        if path := self._sides["base"].builds[suite].borrowed:
            commits.append(
                f"$BENCHBOT_HEAD led base's build to head's {ascii(str(path))[1:-1]}. "
                "Let it find the project through $BENCHBOT_CHECKOUT"
            )
        others = [
            *self._same_input(suite),
            *self._shared_caches(envs),
            *self._one_installation(target, read_paths(f"{run} {command}", envs["head"])),
        ]
        if suite in self._one_python:
            others.append("their builds install into one Python. Set `python: true`")
        self._raise(target, commits, others)
        self._check_variables(target, envs)
        named = self._taken_from_head(f"{run}\n{command}", suite, envs["base"])
        if named and target not in self.obstacles:
            is_pointed = self._is_pointed(command, suite, envs["base"])
            self.watches.from_head[target] = named, not is_pointed
        copies = users_builds(self._sides["base"], suite, envs["base"])
        if copies and target not in self.obstacles:
            self.watches.users_builds[target] = copies

    def _raise(self, target: Target, commits: Sequence[str], others: Sequence[str]) -> None:
        """`commits` are the reasons that hold only between two commits."""
        for why in (*commits, *others):
            doubt = f"It looks as if base and head load the same code: {why}."
            self._of_same_code[doubt] = None
        # Two settings of one commit may well share its code.
        if reasons := [*commits, *others] if self._sources_differ else others:
            self.obstacles[target] = f"both sides loaded the same code: {reasons[0]}"

    @property
    def _sources_differ(self) -> bool:
        sides = self._job.sides.values()
        return len({(each.commit, each.working_tree, each.prebuilt) for each in sides}) > 1

    @cached_property
    def _sites(self) -> list[Path]:
        head = self._sides["head"]
        return head.place.call(lookups.site_folders, head.inherited)

    def _filled(self, command: str | None, target: Target, variant: Variant) -> str:
        """With the variables that the config sets filled in."""
        env = self._job.head.env(self._job.runner, target.suite) | self._job.benchmark(target).env
        return Template(command or "").safe_substitute(env | variant.env)

    def _taken_from_head(self, command: str, suite: str, env: Mapping[str, str]) -> list[str]:
        """The paths under `$BENCHBOT_HEAD` in base's command, its shell scripts and variables."""
        base, head = self._sides["base"], env["BENCHBOT_HEAD"]
        checkouts = [base.folders(suite).checkout, Path(head)]
        scripts = base.place.call(interpreters, command, checkouts, env).scripts
        # Filled in, so that it does not matter which level of the config set a variable.
        texts = (Template(each).safe_substitute(env) for each in (command, *scripts))
        text = "\n".join([*texts, *env.values()]).replace(head, "${BENCHBOT_HEAD}")
        return list(dict.fromkeys(heads_paths(text)))

    def _shared_code(self, run: str, command: str, suite: str, envs: Envs) -> list[str]:
        place, head = self._sides["head"].place, self._sides["head"].folders(suite).checkout
        found = {
            name: side.place.call(
                interpreters, command, [side.folders(suite).checkout, head], envs[name]
            )
            for name, side in self._sides.items()
        }
        pythons = {name: each.programs for name, each in found.items()}
        # After a `cd`, a script's paths no longer start at the checkout.
        texts = command, *(t for t in found["head"].scripts if not re.search(r"\bcd\s", t))
        firsts = (python_starts(text, head, self._files["head"]) for text in texts)
        starts: list[Path] = next(filter(None, firsts), [])
        scripts = [head / path for path in heads_paths(f"{run} {command}")]
        paths = (envs["head"].get(name) for name in ("PATH", "PYTHONPATH", "LD_LIBRARY_PATH"))
        programs = [head / each for each in possible_programs(command)]
        native = place.call(lookups.any_native_program, programs)
        question = suite, native, *pythons["base"], *pythons["head"], *starts, *scripts, *paths
        if question not in self._answers:
            asked = self._sides, suite, pythons, starts, scripts, envs
            imports = () if native else self._imports.shared(*asked)
            self._answers[question] = [*imports, *self._shared_libraries(suite, envs)]
        return self._answers[question]

    def _check_variables(self, target: Target, envs: Envs) -> None:
        """Head's command, with a hole in it on base, would do other work there."""
        old, new = self._job.sides["base"].benchmark(target), self._job.benchmark(target)
        named = variables_in(new.texts) - variables_in(old.texts) if old else set()
        for name in sorted(named & (envs["head"].keys() - envs["base"].keys()))[:1]:
            self.obstacles[target] = (
                f"the benchmark now uses ${name}, which base does not set. "
                "Set it in the benchmark's `env`, which both sides get"
            )

    def _check_scripts(self, command: str) -> None:
        """Data that a command reads, such as a kernel's source, is meant to differ."""
        for word in self.changed.intersection(relative_paths(command)):
            base, head = (self._files[side].get(word, "") for side in ("base", "head"))
            if base and head and (word.endswith(_SCRIPTS) or base.startswith(EXECUTABLE)):
                self.warnings[
                    f"{word} differs between base and head, so the sides may do different work. "
                    f"To give both head's, write $BENCHBOT_HEAD/{word} in `run`."
                ] = None

    def _same_input(self, suite: str) -> Iterator[str]:
        base, head = self._sides["base"], self._sides["head"]
        if base.recipe.prebuilt and head.recipe.prebuilt and suite not in self._inputs:
            folders = ((each.place, each.folders(suite).input) for each in (base, head))
            self._inputs[suite] = {place.call(lookups.folder_digest, f) for place, f in folders}
        if len(self._inputs.get(suite, ())) == 1:
            yield "their prebuilt files are identical"
        differing = {
            name for name, _ in base.recipe.overrides.items() ^ head.recipe.overrides.items()
        }
        for name in sorted(differing & variables_in(head.recipe.suites[suite].setup or "")):
            yield f"`setup` runs once, and sees neither side's {name}. Use it in `build`"

    def _one_checkout(self, command: str, suite: str, base_env: Mapping[str, str]) -> Iterator[str]:
        head = self._sides["head"]
        named = re.findall(
            rf"(?<![\w./-]){re.escape(str(self._repo.path))}(/[\w./+@-]*)?(?![\w-])", command
        )
        if any(self._is_code(Path(each.lstrip("/"))) for each in named):
            yield f"`run` names {self._repo.path}, not a side's checkout"
        else:
            yield from self._users_programs(command, suite, base_env)
        if self._is_pointed(command, suite, base_env):
            return
        if re.search(rf"""\bcd\s+["']?{HEAD}""", command):
            yield "`run` changes to head's checkout"
        for path in (each for each in heads_paths(command) if each not in self._files["head"]):
            if head.place.call(lookups.is_program, head.folders(suite).checkout / path):
                yield f"`run` names the {path} that head built"

    def _users_programs(self, command: str, suite: str, env: Mapping[str, str]) -> Iterator[str]:
        """A variable can lead to what the user has built, and the side has built too."""
        head = self._sides["head"]
        checkout = head.folders(suite).checkout
        for path in sorted(read_paths(command, env)):
            rest = head.users.way_to(str(path))
            if rest and head.place.call(lookups.is_built, checkout / rest):
                yield f"`run` names the {rest} of your own checkout. Use a relative path"

    def _is_pointed(self, command: str, suite: str, base_env: Mapping[str, str]) -> bool:
        """Whether the command is given base's own files, as when it loads each side's library."""
        base = self._sides["base"].folders(suite)
        own = f"{base.checkout}/", f"{base.input}/"
        in_env = any(folder in value for value in base_env.values() for folder in own)
        return in_env or bool(variables_in(command) & {"BENCHBOT_CHECKOUT", "BENCHBOT_INPUT"})

    def _is_code(self, path: Path) -> bool:
        """Whether a path in the user's checkout is code. Reading data from there is fine."""
        is_script = path.name.endswith(_SCRIPTS)
        holds_source = any(Path(each).is_relative_to(path) for each in self.changed)
        place = self._sides["head"].place
        return is_script or holds_source or place.call(lookups.is_program, self._repo.path / path)

    def _one_installation(self, target: Target, launched: Set[Path]) -> Iterator[str]:
        """Find programs installed to a shared path. One build may have skipped it as current.

        A source may only have been saved in an editor meanwhile, so a launch must open it, where
        that can be seen.
        """
        base, head = (self._sides[side].builds[target.suite].installed for side in ("base", "head"))
        place = self._sides["head"].place
        is_seen = place.is_here and not self._job.runner_of("base").launcher
        for name in sorted({name for name, _ in base.items() ^ head.items()}):
            path, by_both = Path(os.fsdecode(name)), name in base and name in head
            if not (by_both or path in launched):
                continue
            is_loadable = place.call(lookups.is_loadable, path)
            if not ((by_both or is_loadable) and is_shared(path, self._sides)):
                continue
            if is_loadable or path in launched or not is_seen:
                self.watches.written_twice.pop(target, None)
                yield installed_once(path)
                return
            self.watches.written_twice.setdefault(target, []).append(path)
        for path in self._overwritten_data(target.suite):
            self.watches.written_twice.setdefault(target, []).append(path)

    def _overwritten_data(self, suite: str) -> Iterator[Path]:
        """What each build wrote in its own way. It may be a log, unless a launch reads it."""
        base, head = (self._sides[side].builds[suite].left for side in ("base", "head"))
        names = sorted(name for name in base.keys() & head.keys() if base[name] != head[name])
        paths = (Path(os.fsdecode(name)) for name in names[:MOST_WATCHED])
        return (path for path in paths if is_shared(path, self._sides))

    def _shared_libraries(self, suite: str, envs: Envs) -> Iterator[str]:
        """LD_LIBRARY_PATH beats a program's RUNPATH, and ROCm's images put /opt/rocm/lib on it."""
        head = self._sides["head"]
        if not envs["head"].get("LD_LIBRARY_PATH"):
            return
        found = (set(s.place.call(lookups.libraries, envs[s.name])) for s in self._sides.values())
        if not (shared := set.intersection(*found)):
            return
        own = {path.name for path in head.place.call(lookups.own_libraries, head.folders(suite))}
        for path in sorted(each for each in shared if each.name in own)[:1]:
            yield (
                f"each has its own {path.name}, but LD_LIBRARY_PATH leads both to "
                f"{shown(path, head.folders(suite))}. "
                "Put its folder under $BENCHBOT_CHECKOUT first, in the suite's `env`"
            )

    def _shared_caches(self, envs: Envs) -> Iterator[str]:
        for name in private_folders(envs["head"]):
            folder = envs["head"].get(name, "")
            same = folder.startswith("/") and folder == envs["base"].get(name)
            if same and is_shared(Path(folder), self._sides):
                yield f"with one {name}, one may load what the other compiled. Do not set it"
