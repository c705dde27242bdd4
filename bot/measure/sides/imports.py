"""Whether Python would give both sides one copy of the project's own code."""

import re
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

from bot.measure.sides import lookups
from bot.measure.sides.folders import Folders
from bot.measure.sides.side import Side
from bot.results import SideName

# Both sides may rightly take these from head.
_HARNESS = re.compile(r"(tests?|conftest|setup|perf|scripts|bench(es|marks?)?)(_\w+)?")
_NOT_THE_PRODUCT = {"third_party", "3rdparty", "external", "vendor", "examples", "docs"}


def is_harness(name: str) -> bool:
    return bool(_HARNESS.fullmatch(name))


class Imports:
    def __init__(self, files: Collection[str], changed: Collection[str]) -> None:
        """`files` are head's, and `changed` those in which the sides differ."""
        sources = [Path(each) for each in files if each.endswith(".py")]
        code = [Path(each) for each in changed if each.endswith((".py", ".so"))]
        packages, edited = _packages(sources), {folder for each in code for folder in each.parents}
        #: For each package or module in which the sides differ, its edited files.
        self._changed = {each.stem: [Path(each.name)] for each in _modules(sources) if each in code}
        for top in packages & edited:
            self._changed[top.name] = [
                each.relative_to(top) for each in code if top in each.parents
            ]
        # A loose module may be a script that shares its name with a library, so it must differ.
        names = {folder.name for folder in packages} | self._changed.keys()
        self._names = set(filter(_may_be_product, names))
        self._edited = edited | set(code)
        #: These names count as the project's only if Python finds them in the user's checkout.
        parts = {part for each in code for part in each.with_suffix("").parts}
        self._others = set(filter(_may_be_product, parts))

    def shared(
        self,
        sides: Mapping[SideName, Side],
        suite: str,
        pythons: Mapping[SideName, Sequence[str]],
        starts: Sequence[Path],
        scripts: Collection[Path],
        envs: Mapping[SideName, Mapping[str, str]],
    ) -> Iterator[str]:
        """Why the sides would import the same code. `starts` are from each side's checkout.

        `scripts` are those that the command takes from head on purpose.
        """
        base, head = sides["base"], sides["head"]
        folders = head.folders(suite)
        own = self._names | head.place.call(lookups.wheel_packages, folders)
        if not (names := sorted(own | self._others)):
            return
        ours, theirs = (
            s.place.call(
                lookups.origins, s.folders(suite), pythons[s.name], starts, names, envs[s.name]
            )
            for s in (head, base)
        )
        for name in sorted(ours.keys() & theirs.keys()):
            one_path = ours[name] == theirs[name]
            if name not in own and not self._is_edited(ours[name], head):
                continue
            # An edited file that is not installed, such as a test, leaves the copies alike.
            edited = [ours[name].parent / each for each in self._changed.get(name, [])]
            if ours[name] in scripts or not (one_path or head.place.call(lookups.any_file, edited)):
                continue
            # Two containers can have different files at one path.
            code = head.place.call(lookups.code_digest, ours[name])
            if code != base.place.call(lookups.code_digest, theirs[name]):
                continue
            if one_path:
                cure = _cure(ours[name], folders, envs["head"])
                yield f"Python finds {name} at {shown(ours[name], folders)} for both. {cure}"
            else:
                yield f"the commits differ in {name}, but its installed copies do not"

    def _is_edited(self, origin: Path, side: Side) -> bool:
        """It is a module or package in the user's own checkout, in which the sides differ."""
        path = origin.parent if origin.name == "__init__.py" else origin
        return side.users.way_to(str(path)) in self._edited


def shown(path: Path, head: Folders) -> str:
    return str("head" / path.relative_to(head.root) if path.is_relative_to(head.root) else path)


def _may_be_product(name: str) -> bool:
    return name.isidentifier() and not is_harness(name) and name not in sys.stdlib_module_names


def _cure(origin: Path, head: Folders, env: Mapping[str, str]) -> str:
    if origin.is_relative_to(head.checkout):
        return "Keep a script that `$BENCHBOT_HEAD` names in a folder apart from the package"
    if Path(env.get("VIRTUAL_ENV", "")).is_relative_to(head.root):
        return "Install it in `build`; pip skips a wheel of a version that it finds installed"
    return "Set `python: true` and install the package in `build`"


def _packages(sources: Sequence[Path]) -> set[Path]:
    """Those at the top of the project, or one folder down as in `src/`."""
    marks = (each for each in sources if each.name == "__init__.py" and len(each.parts) in (2, 3))
    folders = {each.parent for each in marks}
    tops = (each for each in folders if each.parent not in folders)
    own = (each for each in tops if each.parent.name not in _NOT_THE_PRODUCT)
    return {each for each in own if not is_harness(each.parent.name)}


def _modules(sources: Sequence[Path]) -> list[Path]:
    return [each for each in sources if each.parts[:-1] in ((), ("src",))]
