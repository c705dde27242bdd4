"""Detects files and ports that parallel batches share but the config does not mention."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from fnmatch import fnmatchcase
from functools import partial
from itertools import chain
from pathlib import Path

from bot.measure import claims
from bot.measure.batch import Batch, Batches
from bot.measure.lanes import Lanes, Outcome, Sides, Task, failure_on
from bot.measure.ports import Ports, ports_of
from bot.measure.rounds.variant_rounds import VariantRounds
from bot.measure.traffic import Traffic, Tree, traffic
from bot.measure.trees import mentions
from bot.results import SideName

_PORT_IS_TAKEN = re.compile(r"address already in use|EADDRINUSE", re.IGNORECASE)


class Clashes:
    def __init__(self, batches: Batches, sides: Sides, lanes: Lanes) -> None:
        self._batches, self._sides, self._lanes = batches, sides, lanes
        #: The exclusive claims found so far, by batch.
        self.own: dict[Batch, list[str]] = defaultdict(list)

    def watching(self, batches: Iterable[Batch]) -> AbstractContextManager[Traffic]:
        """Watch the batches' folders, ignoring files that the config already names."""
        trees: set[Tree] = set()
        checkouts: set[Path] = set()
        named: set[str] = set()
        texts: set[str] = set()
        for variant in (each for batch in batches for each in batch.variants):
            for name, launched in variant.sides.items():
                trees.update(self._trees(variant, name))
                checkouts.add(own := self._sides[name].folders(variant.spec.target.suite).checkout)
                named.update(os.path.normpath(own / each) for each in launched.launcher.files)
                texts.update([variant.spec.benchmark.run or ""], launched.launcher.env.values())

        def counts(file: str) -> bool:
            if any(fnmatchcase(f"{file}/", f"{each.replace('**/', '*')}/*") for each in named):
                return False
            return Path(file).parent != Path("/tmp") or _is_named(file, texts, checkouts)

        return traffic(trees, counts, is_timed=True)

    def watching_ports(self) -> AbstractContextManager[Ports]:
        return ports_of(side.place for side in self._sides.values())

    def learn_port(self, batch: Batch) -> bool:
        """True the first time the batch fails on a busy port. It then claims the fixed port."""
        sides = (side for variant in batch.variants for side in variant.sides.values())
        said = (f"{e.reason} {e.output}" for side in sides for e in side.samples.run.failures)
        if claims.FIXED_PORT in self.own[batch] or not any(map(_PORT_IS_TAKEN.search, said)):
            return False
        self.own[batch].append(claims.FIXED_PORT)
        return True

    def learn(self, batches: Sequence[Batch], ports: Ports) -> None:
        """Launch each variant alone on each side, to see which files and ports it uses."""
        seen: dict[Batch, list[Traffic]] = defaultdict(list)
        opened: dict[Batch, set[int]] = defaultdict(set)

        def launch(variant: VariantRounds, name: SideName, sides: Sides) -> tuple[Traffic, bool]:
            with traffic(self._trees(variant, name)) as own:
                worked = self._batches.works(variant, sides[name])
            return own, worked

        def look(batch: Batch, variant: VariantRounds, name: SideName, sides: Sides) -> Outcome:
            before, (own, worked) = ports.openings, launch(variant, name, sides)
            # If a file has another name each time, whoever lists its folder may take a neighbour's.
            again = launch(variant, name, sides)[0].found if own.found else {}
            for folder, names in again.items():
                if folder in own.found and names - own.found[folder]:
                    own.written.add(folder)
                    own.read.add(folder)
            opened[batch].update(ports.openings - before)
            seen[batch].append(own)
            # A launch that a faulty card ended has not shown what it uses.
            return Outcome.WORKED if worked else failure_on(sides)

        def looks(batch: Batch) -> Iterator[Task]:
            for variant in batch.variants:
                for name in filter(variant.works_on, variant.sides):
                    yield Task(batch.title, claims.ALONE, partial(look, batch, variant, name))

        self._lanes.run(task for batch in batches for task in looks(batch))
        every = list(chain(*seen.values()))
        passed_on = {f for e in every for f in e.written} & {f for e in every for f in e.read}
        used = {b: {f for e in seen[b] for f in e.written | e.read} & passed_on for b in batches}
        users = Counter(chain(*used.values()))
        for batch, files in used.items():
            self.own[batch] += sorted(f"{file}/" for file in files if users[file] > 1)
        fixed = ports.fixed
        # A port may have been open too briefly to be seen again. Then it could be anyone's.
        is_unclaimed = bool(fixed.difference(*opened.values()))
        for batch in (each for each in batches if is_unclaimed or opened[each] & fixed):
            self.own[batch].append(claims.FIXED_PORT)

    def _trees(self, variant: VariantRounds, name: SideName) -> list[Tree]:
        side = self._sides[name]
        folders = side.folders(variant.spec.target.suite)
        apart = folders.checkout.name, folders.venv.name, folders.plugins.name, "output-"
        return [
            Tree(folders.checkout, hidden=True),
            Tree(folders.root, skipped=apart),
            Tree(side.shared, depth=1),  # it may hold a data set of millions of files
        ]


def _is_named(file: str, texts: Collection[str], trees: Iterable[Path]) -> bool:
    """Other programs work in /tmp too. A benchmark's own file starts with text that it holds."""
    start = re.split(r"(?<=\w)[\d._-]", file)[0]
    in_command = any(start in each or "/tmp/$" in each for each in texts)
    return in_command or any(mentions(tree, Path(start)) for tree in trees)
