"""Detects files and ports that parallel batches share but the config does not mention."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from itertools import chain
from pathlib import Path

from bot.measure import claims
from bot.measure.batch import Batch, Batches
from bot.measure.lanes import Lanes, Outcome, Sides, Task, failure_on
from bot.measure.named_folders import named_trees
from bot.measure.ports import Ports, ports_of
from bot.measure.rounds.variant_rounds import VariantRounds
from bot.measure.traffic import Tree, is_outside, timeless
from bot.measure.watching import Used, Watch, any_changed, watch
from bot.results import SideName, Target

_PORT_IS_TAKEN = re.compile(r"address already in use|EADDRINUSE", re.IGNORECASE)


class Clashes:
    def __init__(self, batches: Batches, sides: Sides, lanes: Lanes) -> None:
        self._batches, self._sides, self._lanes = batches, sides, lanes
        #: The exclusive claims found so far, by batch.
        self.own: dict[Batch, list[str]] = defaultdict(list)
        self._named: dict[SideName, tuple[list[Tree], frozenset[str]]] = {}

    def watching(self, batches: Sequence[Batch]) -> AbstractContextManager[Watch]:
        """Watch the batches' folders, ignoring the files that every benchmark's config names.

        A benchmark that does not name a file takes no turns for it, and may still work in it.
        """
        variants = [each for batch in batches for each in batch.variants]
        trees = []
        for name, side in self._sides.items():
            own = [each for each in variants if name in each.sides]
            self._named[name] = self._find_named(own, name)
            trees.append((side.place, self._trees(own, name)))
        return watch(trees, set.intersection(*self._declared(batches).values()), is_timed=True)

    def _declared(self, batches: Iterable[Batch]) -> dict[Target, set[str]]:
        """By benchmark, the globs of the files that are read after its launches."""
        declared = defaultdict[Target, set[str]](set)
        for variant in (each for batch in batches for each in batch.variants):
            target = variant.spec.target
            for name, side in variant.sides.items():
                checkout = self._sides[name].folders(target.suite).checkout
                paths = (os.path.normpath(checkout / each) for each in side.launcher.files)
                declared[target.whole].update(paths)
        return declared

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

    def learn(self, batches: Sequence[Batch], ports: Ports, swept: set[Path]) -> None:
        """Launch each variant alone on each side, to see which files and ports it uses.

        The batches come in the config's order. In the `swept` folders, files are deleted by glob.
        """
        seen: dict[Batch, list[Used]] = defaultdict(list)
        opened: dict[Batch, set[int]] = defaultdict(set)

        def launch(variant: VariantRounds, name: SideName, sides: Sides) -> tuple[Used, bool]:
            with watch([(sides[name].place, self._trees([variant], name))]) as own:
                worked = self._batches.works(variant, sides[name])
                return own.used, worked

        def look(batch: Batch, variant: VariantRounds, name: SideName, sides: Sides) -> Outcome:
            before, (own, worked) = ports.openings, launch(variant, name, sides)
            # If a file has another name each time, whoever lists its folder may take a neighbour's.
            again = launch(variant, name, sides)[0].found if own.found else set()
            listed = {e.parent for e in again - own.found} & {e.parent for e in own.found}
            own.written |= listed
            own.read |= listed
            opened[batch].update(ports.openings - before)
            seen[batch].append(own)
            # A launch that a faulty card ended has not shown what it uses.
            return Outcome.WORKED if worked else failure_on(sides)

        def looks(batch: Batch) -> Iterator[Task]:
            for variant in batch.variants:
                for name in filter(variant.works_on, variant.sides):
                    yield Task(batch.title, claims.ALONE, partial(look, batch, variant, name))

        self._lanes.run(task for batch in batches for task in looks(batch))
        self._refuse_spoiled(batches, seen)
        every = list(chain(*seen.values()))
        written = {batch: {f for e in seen[batch] for f in e.written} for batch in batches}
        for each in every:
            cleared = swept & {file.parent for file in each.written}
            each.written = set(map(timeless, each.written | cleared))
            each.read = set(map(timeless, each.read | cleared))
        passed_on = {f for e in every for f in e.written} & {f for e in every for f in e.read}
        used = {b: {f for e in seen[b] for f in e.written | e.read} & passed_on for b in batches}
        users = Counter(chain(*used.values()))
        declared = self._declared(batches)
        for batch, files in used.items():
            # Another benchmark's glob may take a file while both run. No lone launch shows that.
            globs = {e for t, own in declared.items() if t != batch.targets[0].whole for e in own}
            taken = {f for f in written[batch] if not is_outside(globs, str(f))}
            shared = {file for file in files if users[file] > 1}
            self.own[batch] += sorted(f"{file}/" for file in shared | taken)
        fixed = ports.fixed
        # A port may have been open too briefly to be seen again. Then it could be anyone's.
        is_unclaimed = bool(fixed.difference(*opened.values()))
        for batch in (each for each in batches if is_unclaimed or opened[each] & fixed):
            self.own[batch].append(claims.FIXED_PORT)

    def _refuse_spoiled(self, batches: Sequence[Batch], seen: Mapping[Batch, list[Used]]) -> None:
        """A file that only later benchmarks write cannot be put back as the build left it."""
        first_writer: dict[Path, Target] = {}
        for batch in reversed(batches):
            written = (file for each in seen[batch] for file in each.written)
            first_writer.update(dict.fromkeys(written, batch.targets[0].whole))
        so_far = set[Target]()
        for batch in batches:
            so_far.add(batch.targets[0].whole)
            read = {file for each in seen[batch] for file in each.read} & first_writer.keys()
            if file := min((e for e in read if first_writer[e] not in so_far), default=None):
                self._batches.refuse(
                    batch,
                    f"it read {file.name!r}, which the later benchmark {first_writer[file].title} "
                    "had already written under `parallel`. Put that file under $BENCHBOT_OUTPUT",
                )

    def came_too_soon(
        self, variant: VariantRounds, name: SideName, began: float, sides: Sides
    ) -> bool:
        """Whether a launch that failed now works, and reads a file that came after it `began`."""
        side = sides[name]
        with watch([(side.place, self._trees([variant], name))]) as own:
            worked, used = self._batches.works(variant, side), own.used
        return worked and side.place.call(any_changed, used.read - used.written, began)

    def _trees(self, variants: Iterable[VariantRounds], name: SideName) -> list[Tree]:
        side, trees = self._sides[name], list[Tree]()
        for folders in {side.folders(each.spec.target.suite) for each in variants}:
            apart = folders.checkout.name, folders.venv.name, folders.plugins.name, "output-"
            trees += Tree(folders.checkout), Tree(folders.root, skipped=apart)
        # The shared folder may hold a data set of millions of files.
        trees.append(Tree(side.shared, depth=1))
        named, spelled = self._named[name]
        return [*(each._replace(spelled=spelled) for each in trees), *named]

    def _find_named(
        self, variants: Iterable[VariantRounds], name: SideName
    ) -> tuple[list[Tree], frozenset[str]]:
        side, values = self._sides[name], defaultdict[str, set[str]](set)
        commands, checkouts, own = set[str](), set[Path](), {side.shared}
        for variant in variants:
            benchmark, suite = variant.spec.benchmark, variant.spec.target.suite
            commands.update(
                [benchmark.run or "", benchmark.server.start if benchmark.server else ""]
            )
            checkouts.add(side.folders(suite).checkout)
            own.update(each.folders(suite).root for each in self._sides.values())
            for key, value in variant.sides[name].launcher.env.items():
                values[key].add(value)
        return side.place.call(named_trees, commands, dict(values), checkouts, own)
