"""The name of a kept build: a digest of all that could change what the build makes."""

import hashlib
import os
import re
import shutil
from pathlib import Path

from bot.job import Job, Recipe
from bot.measure.environment import inheritable, variables_in
from bot.measure.imports import installed, site_folders
from bot.results import Machine

# Variables that differ from job to job or from terminal to terminal, and steer no compiler.
_PASSING = re.compile(
    r"_|PWD|SHLVL|HOSTNAME|TMPDIR|COLUMNS|LINES|DISPLAY|WINDOWID|STY|LS_COLORS|CI"
    r"|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MEMORY_PRESSURE_\w+|GPU_DEVICE_ORDINAL"
    r"|(RUNNER|XDG|SSH|DBUS|TERM|TMUX|VSCODE|SLURM|KUBERNETES|CCACHE|SCCACHE)\w*"
    r"|\w+_(VISIBLE_DEVICES|TOKEN)"
)
_TOOLS = (
    *("cc", "c++", "gcc", "g++", "clang", "clang++", "hipcc", "amdclang++", "nvcc", "gfortran"),
    *("ld", "cmake", "python3", "rustc", "go"),
)


def can_be_kept(recipe: Recipe, suite: str) -> bool:
    """Whether the commit alone says what goes into the build."""
    return not (recipe.working_tree or recipe.prebuilt or names_head(recipe, suite))


def names_head(recipe: Recipe, suite: str) -> bool:
    build = recipe.builds[suite]
    texts = build.command or "", *build.env.values(), *recipe.overrides.values()
    return "BENCHBOT_HEAD" in variables_in(" ".join(texts))


class BuildNames:
    def __init__(self, job: Job, origin: str, machine: Machine, image: str | None) -> None:
        self._job, self._image = job, image
        #: A compiler cache checks the compiler itself, but not what a wrapper such as hipcc calls.
        self.toolchain = _digest(image or machine.rocm)[:8]
        self._common = (
            *(origin, machine.arch, machine.cpu, self.toolchain, job.config.checkout),
            *(job.runner_settings.env, None if image else _installed_here()),
        )

    def of(self, recipe: Recipe, suite: str) -> str:
        python = self._job.config.suites[suite].python
        packages = _python_packages() if python and not self._image else None
        source = recipe.commit, can_be_kept(recipe, suite)
        return _digest(
            self._common, source, recipe.builds[suite], recipe.overrides, python, packages
        )


def _installed_here() -> object:
    """What a build inherits where there is no image: the variables, and the usual tools."""
    variables = sorted(e for e in inheritable(os.environ).items() if not _PASSING.fullmatch(e[0]))
    tools = [Path(found).stat() for found in map(shutil.which, _TOOLS) if found]
    return variables, [(each.st_size, each.st_mtime_ns) for each in tools]


def _python_packages() -> list[str]:
    return sorted(path.name for path in installed(site_folders(Path("/"), inheritable(os.environ))))


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:20]
