"""The user's own copies of what a side makes, to which an inherited variable may lead it."""

import filecmp
import os
import re
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path

from bot.measure.sides import lookups
from bot.measure.sides.environment import steering
from bot.measure.sides.folders import Folders
from bot.measure.sides.imports import is_harness
from bot.measure.sides.openings import MOST_WATCHED, bytecode_of, opened, opened_in
from bot.measure.sides.side import Side

#: Headers, sources, objects and static libraries.
_BUILT_IN = re.compile(
    r"\.(h|hh|hpp|hxx|cuh|inc|inl|ipp|tpp|def|c|cc|cpp|cxx|cu|hip|cl|s|f|f90|mod|ll|mlir|bc|o|a)",
    re.IGNORECASE,
)
#: The most folders to watch during one build.
_MOST_FOLDERS = 4 * MOST_WATCHED


def users_builds(side: Side, suite: str, env: Mapping[str, str]) -> dict[Path, Path]:
    """The user's copies of what the side has built, where `env` leads, each with the side's."""
    found = (each(side, suite, env) for each in (_in_checkout, _in_home, _bytecode))
    return dict(islice(chain(*found), MOST_WATCHED))


def _bytecode(side: Side, suite: str, env: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """That of the changed modules. Any Python may hold an editable install of the user's checkout.

    An editor may open a source at any time, but only an import opens or writes its bytecode.
    So the source counts only where Python is told to leave none beside it.
    """
    leaves_none = env.get("PYTHONDONTWRITEBYTECODE") or env.get("PYTHONPYCACHEPREFIX")
    users, checkout = side.users, side.folders(suite).checkout
    changed = map(Path, sorted(users.changed.intersection(users.files.get(side.name, ()))))
    for module in (each for each in changed if each.suffix == ".py" and side.place.is_here):
        if not any(map(is_harness, module.with_suffix("").parts)):
            for copy in users.copies_of(module):
                yield copy if leaves_none else bytecode_of(copy), checkout / module


def _in_checkout(side: Side, suite: str, env: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    users, checkout = side.users, side.folders(suite).checkout
    linked = users.parts_linked(env) if side.place.is_here else set()
    parts = sorted(linked.union(*(users.parts_named(*each) for each in env.items())))
    built = side.place.call(lookups.built_below, checkout, parts) if parts else []
    edited = users.changed.intersection(map(str, linked))
    tracked = users.files[side.name]
    made = (each for each in built if str(each) in edited or str(each) not in tracked)
    return ((copy, checkout / each) for each in made for copy in users.copies_of(each))


def _in_home(side: Side, suite: str, env: Mapping[str, str]) -> Iterator[tuple[Path, Path]]:
    """A build installs in the side's HOME, while `MYLIB_ROOT=~/.local` still names the user's."""
    users, own = Path(side.inherited.get("HOME", "/")), side.folders(suite).home
    if not (side.place.is_here and users.name):
        return
    for part in sorted(side.users.parts_below(users, env)):
        for file in (own / part, *sorted((own / part).rglob("*"))):
            copy = users / file.relative_to(own)
            with suppress(OSError):  # the user has no copy
                is_code = lookups.is_built(file) or (
                    file.suffix in lookups.SOURCES and file.is_file()
                )
                if is_code and not copy.samefile(file):
                    yield copy, file


@contextmanager
def watch_build(side: Side, suite: str, started: int) -> Iterator[None]:
    """Wrap a build, to learn whether it takes the user's copy of a module, or of what it makes.

    Whole folders are watched, so the answer needs no other side, which may be kept or built later.
    """
    twins = _twins(side, suite)
    most = _MOST_FOLDERS // max(len(twins), 1)
    folders = [each for top in twins for each in islice(_folders(top), most)]
    modules = dict(islice(_other_modules(side, suite), MOST_WATCHED))
    with opened_in(folders) as seen, opened({*modules, *modules.values()}) as read:
        yield
    taken = (
        own / copy.relative_to(top)
        for top, own in twins.items()
        if not (own / "pyvenv.cfg").exists()  # the user's virtual environment holds their tools
        for copy in seen
        if copy.is_relative_to(top) and _stands_in(copy, own / copy.relative_to(top), started)
    )
    # If the build read its own too, as `pip install .` does, the user may be running their tests.
    imported = (own for copy, own in modules.items() if copy in read and own not in read)
    side.builds[suite].replaced = min(chain(taken, imported), default=None)


def _other_modules(side: Side, suite: str) -> Iterator[tuple[Path, Path]]:
    """Like `_bytecode`, where the user's text is not the side's. A build may generate kernels."""
    checkout = side.folders(suite).checkout
    if not side.builds[suite].identity.command:
        return
    for watched, own in _bytecode(side, suite, side.build_env(suite)):
        copies = side.users.copies_of(own.relative_to(checkout))
        with suppress(OSError):
            if not all(filecmp.cmp(each, own, shallow=False) for each in copies):
                yield watched, own


def led_to(who: str, own: Path, folders: Folders) -> str:
    """Says that a side opened the user's copy of its `own` file."""
    if own.is_relative_to(folders.home):
        top, where = folders.home, "HOME. Set it from $HOME in the suite's `env`"
    elif own.suffix == ".py":
        rest = ascii(str(own.relative_to(folders.checkout)))[1:-1]
        return f"{who} ran the {rest} of your own checkout. Install each side's in `build`"
    else:
        top = folders.checkout
        where = "checkout. Make it relative, or name that file in place of a link to it"
    rest = ascii(str(own.relative_to(top)))[1:-1]
    return f"a variable led {who} to the {rest} of your own {where}"


def _twins(side: Side, suite: str) -> dict[Path, Path]:
    """The user's paths that the build's variables name, each with the side's in its place."""
    users, folders = side.users, side.folders(suite)
    if not side.builds[suite].identity.command:
        return {}
    # The side's own folders may be below the user's HOME too.
    env = {
        name: value.replace(str(folders.root), ".")
        for name, value in steering(side.build_env(suite)).items()
        if not name.startswith("BENCHBOT_")
    }
    twins = {}
    if side.place.is_here and (home := Path(side.inherited.get("HOME", "/"))).name:
        twins = {home / part: folders.home / part for part in users.parts_below(home, env)}
    for part in {part for each in env.items() for part in users.parts_named(*each)}:
        twins |= dict.fromkeys(users.copies_of(part), folders.checkout / part)
    return twins


def _folders(top: Path) -> Iterator[Path]:
    """`top`, which may be a file, and the folders below it: the nearest and the headers' first."""
    pending = deque([top])
    while pending:
        yield (folder := pending.popleft())
        with suppress(OSError), os.scandir(folder) as listing:
            for name in sorted(e.name for e in listing if e.is_dir(follow_symlinks=False)):
                is_first = "include" in (folder / name).relative_to(top).parts[:2]
                (pending.appendleft if is_first else pending.append)(folder / name)


def _stands_in(copy: Path, own: Path, started: int) -> bool:
    """Whether the build made `own`, and may now hold other code from `copy` in its place.

    A shared library is chosen anew at launch, which is watched too. A program may generate code.
    """
    with suppress(OSError):
        is_source = _BUILT_IN.fullmatch(own.suffix) or (not own.suffix and "include" in own.parts)
        is_code = is_source or (lookups.is_built(own) and ".so" not in own.suffixes)
        if is_code and own.stat().st_ctime_ns >= started:
            return not filecmp.cmp(copy, own, shallow=False)
    return False
