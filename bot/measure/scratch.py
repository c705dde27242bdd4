"""The checkouts of one run. A commit keeps its folder, and so its build, for the whole run."""

import os
import shutil
import tempfile
from pathlib import Path

from bot.errors import InputError
from bot.git import Repo
from bot.job import Job, Recipe, SideName
from bot.measure.checkout import check_out
from bot.measure.folders import Folders


class Scratch:
    def __init__(self, repo: Repo) -> None:
        # Actions empties RUNNER_TEMP after each job, even one that was killed.
        folder = tempfile.mkdtemp(prefix="benchbot-", dir=os.environ.get("RUNNER_TEMP"))
        self.root = Path(folder).resolve()
        self._repo = repo
        self._sources: list[tuple[Recipe, Path]] = []

    def sources(self, job: Job) -> dict[SideName, Path]:
        """Two sides never share a folder, even if they have one recipe."""
        found: dict[SideName, Path] = {}
        for side, recipe in job.sides.items():
            known = (p for each, p in self._sources if each == recipe and p not in found.values())
            found[side] = next(known, None) or self._check_out(side, recipe, job)
        return found

    def _check_out(self, side: SideName, recipe: Recipe, job: Job) -> Path:
        # Every name is as long as "base" and "head".
        name = f"{len(self._sources):04}" if (self.root / side).exists() else side
        folders, options = Folders(self.root / name), job.config.checkout
        folders.create()
        dirty = recipe.working_tree
        check_out(self._repo, recipe.commit, folders.checkout, options, working_tree=dirty)
        if prebuilt := recipe.prebuilt:
            if not prebuilt.is_dir():
                raise InputError(f"{prebuilt}: no such folder of prebuilt files")
            shutil.copytree(prebuilt, folders.input, symlinks=True, dirs_exist_ok=True)
        self._sources.append((recipe, folders.root))
        return folders.root
