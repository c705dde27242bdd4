"""A project whose build is counted, and whose program works only where it was built."""

import time
from dataclasses import replace

from bot.commands.local import Choice
from bot.compare.runs import compare_measurements
from bot.config import load_config
from bot.execute import open_executor
from bot.git import Repo
from bot.job import make_recipe
from bot.measure.progress import Silent
from tests.support.project import CONFIG
from tests.support.standins import config

# Like an RPATH, the program names its data by an absolute path.
BUILD = """\
#!/bin/sh -e
git rev-parse HEAD >> "$JOURNAL"
cp cost built-cost
cat > program <<END
#!/bin/sh
printf '[{"name": "cost", "unit": "B", "value": %s}]' \\$(cat $PWD/built-cost)
END
chmod +x program
"""


class Built:
    def __init__(self, project, tmp_path):
        self.project, self._tmp = project, tmp_path
        self.journal = tmp_path / "builds"
        self.journal.touch()

    def config(self, run="./program", top=(), **suite):
        env = {"JOURNAL": str(self.journal), **suite.pop("env", {})}
        suite = {"build": "./build.sh", "cache": True, "env": env, **suite}
        rows = [{"row": "*", "exact": True}]
        return config({"b": run}, suite, rows=rows, rounds={"warmup": 0}, **dict(top))

    def commit(self, cost, files=(), config=None):
        files = {"cost": str(cost), "build.sh": BUILD, **dict(files)}
        known = (self.project.path / CONFIG).exists()
        return self.project.commit(files, config or (None if known else self.config()))

    def builds(self):
        """The commits that were built since this was last asked."""
        commits = self.journal.read_text().split()
        self.journal.write_text("")
        return commits

    def job(self, base, head, scope="local", **changes):
        repo = Repo(self.project.path)
        (self._tmp / "head.yml").write_bytes(repo.read(head, CONFIG))
        settings = load_config(self._tmp / "head.yml")
        sides = (
            make_recipe(repo, head, settings),
            base and make_recipe(repo, base, settings, CONFIG),
        )
        job = Choice().job(settings, CONFIG, *sides)
        known = {"scope": scope, "base_is_main": scope.startswith("pr-")}
        return replace(job, **({"deadline": time.time() + 60} | known | changes))

    def measure(self, *args, **changes):
        job = self.job(*args, **changes)
        with open_executor(Repo(self.project.path), Silent()) as executor:
            self.measurement = executor.execute(job, self._tmp / "out")
        self.comparison = compare_measurements([self.measurement], job.config)
        return self.comparison

    def values(self, *args, **changes):
        """Base's cost and head's."""
        comparison = self.measure(*args, **changes)
        assert not comparison.failures
        return comparison.rows[0].values
