"""Where a build may have read, outside its own folder. These are called inside the side's place."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from bot.measure.cache.inputs import Source, walk
from bot.measure.trees import entries

#: How many entries are looked at in a folder that the config names, and in any other.
MOST_IF_CONFIGURED, MOST_OTHERWISE = 50_000, 2000
#: One of these changes with every package that is installed, upgraded or removed.
_PACKAGE_RECORDS = (
    *("/var/lib/dpkg/status", "/var/lib/rpm/rpmdb.sqlite", "/var/lib/rpm/Packages"),
    *("/usr/lib/sysimage/rpm/Packages.db", "/var/log/pacman.log", "/lib/apk/db/installed"),
    "/etc/ld.so.cache",
)
_LISTED = (
    "bin",
    "lib",
    "lib64",
    "lib/*-linux-gnu",
    "include",
    "llvm/bin",
    "conda-meta/history",
    ".info/version",
    # A compiler's driver can stay the same while the parts that it runs and links are upgraded.
    *("libexec/gcc/*/*", "lib/gcc/*/*", "lib64/gcc/*/*", "lib/llvm/bin", "lib/llvm/lib"),
    *("amdgcn/bitcode", "nvvm/bin", "nvvm/libdevice", "targets/*/lib"),
)
_SITES = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"
#: An option that may have its path joined to it.
_OPTION = r"-(?:[ILB]|isystem|iquote|idirafter|isysroot|include|imacros)"
#: A word; and with its spaces, a part of a variable's value or a quoted string.
_PATHS = (
    re.compile(r"""(?:(?<![^\s"'=:;,(<@])|(?<=:[-+]))/[\w.+@~/-]{2,1000}"""),
    re.compile(_OPTION + r"(/[\w.+@~/-]{2,1000})"),
    re.compile(r"(?<![^:])/[^:\n\0]{2,1000}"),
    re.compile(rf"""["'](?:{_OPTION})?(/[^"'\n\0]{{2,1000}})["']"""),
)
#: A compiler's `.d` file lists what it really read.
_BUILD_FILE = re.compile(
    r"(GNU)?[Mm]ake(file|\.).*|CMake(Lists|Cache)\.txt|CMake\w*Presets\.json|(setup|build\w*)\.py"
    r"|pyproject\.toml|meson\.build|.*\.(mk|sh|bash|cmake|ninja|d)"
    r"|SCons(truct|cript)|[Jj]ustfile|build\.rs|\.bazelrc"
)
_BUILD_FILE_BYTES = 1 << 20
#: These name every place where a thing might be. CMake records what it took, and packages cover
#: the system's own scripts.
_NOT_FOLLOWED = re.compile(r".*\.cmake|/(s?bin|usr(?!/local/))/.*")
#: A build names these too, but takes no settings from them.
_NO_SETTINGS = re.compile(r".*\.(c|cc|cpp|cxx|cu|hip|h|hh|hpp|hxx|cuh|inl|o|a|so|md|rst)")
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".cuh")
_FILE_NAME = re.compile(r"[\w.+-]+")
#: Python names a file without its ending, in an import or after `-m`.
_MODULES = re.compile(r"(?:\bfrom +([\w.]+) +)?\bimport +(\([^)]*|[\w., ]+)|\s-m +([\w.]+)")
#: Ninja deletes the `.d` files, and keeps their paths in this binary log.
_NINJA_LOG, _NINJA_HEADER_BYTES = ".ninja_deps", 16
#: Where setuptools says what an editable install imports, unless a `.pth` file does.
_EDITABLE_MAPPING = re.compile(r"^MAPPING\b.*", re.MULTILINE)
#: The system's own folders are watched by their packages, and the others hold no inputs.
_PASSED_OVER = re.compile(
    r"/(dev|proc|sys|run|var/(log|run))(/.*)?"
    r"|/(usr(/local)?/)?(s?bin|lib(32|64)?|share)|/(usr(/local)?|etc|opt|var|home|root|tmp|var/tmp)"
)


def system_sources(
    env: Mapping[str, str], own: Sequence[Path], *, with_system: bool
) -> list[Source]:
    """The programs on PATH, and unless an image fixes them, the libraries and headers too."""
    path = [Path(each) for each in os.get_exec_path(env) if _is_foreign(Path(each), own)]
    sources = [Source(each.resolve(), "listed") for each in path]
    if not with_system:
        return sources
    tops = "/usr", "/usr/local", env.get("ROCM_PATH") or "/opt/rocm"
    folders = _parts_of([*map(Path, tops), *(p.parent for p in path if p.name == "bin")])
    sources += (Source(each, "listed") for each in (*folders, *map(Path, _PACKAGE_RECORDS)))
    sources.append(Source(Path("/usr/local/include"), "all", MOST_IF_CONFIGURED))
    return sources + [Source(each, "packages") for each in _site_folders(env, path, own)]


def toolchains(named: Iterable[Source], own: Sequence[Path]) -> list[Source]:
    """The rest of each installation whose program, `bin` folder or top a build names."""
    prefixes: set[Path] = set()
    for path in (each.path for each in named if each.path):
        for form in {path, Path(os.path.realpath(path))}:
            with suppress(OSError):
                folders = (form / "bin", form, form.parent)
                prefixes.update(p.parent for p in folders if p.name == "bin" and p.is_dir())
    # Packages or an image cover the system's own.
    parts = _parts_of(sorted(prefixes - {Path("/"), Path("/usr")}))
    return [Source(each, "listed") for each in _foreign(parts, own)]


def _parts_of(prefixes: Iterable[Path]) -> list[Path]:
    parts: list[Path] = []
    for prefix in dict.fromkeys(prefixes):
        for name in _LISTED:
            with suppress(OSError):
                parts += (Path(os.path.realpath(each)) for each in prefix.glob(name))
    return list(dict.fromkeys(parts))


def editable_packages(system: Iterable[Source], own: Sequence[Path]) -> list[Source]:
    """The code of what `pip install -e` has installed. It changes with no installer's record."""
    found: set[Path] = set()
    for site in (each.path for each in system if each.path and each.kind == "packages"):
        for file in (*site.glob("*.pth"), *site.glob("__editable__*_finder.py")):
            with suppress(OSError):
                found.update(_importable_through(file))
    return [Source(path, "all", MOST_IF_CONFIGURED) for path in _foreign(sorted(found), own)]


def _importable_through(file: Path) -> Iterator[Path]:
    text = _text_of(file)
    if file.suffix == ".pth":
        for folder in (Path(line) for line in text.splitlines() if line.startswith("/")):
            yield from (each.parent for each in folder.glob("*/__init__.py"))
            yield from (*folder.glob("*.py"), *folder.glob("*.so"))
    else:
        for path in _paths_in(_EDITABLE_MAPPING.findall(text), ()):
            yield path if path.is_dir() else path.with_suffix(".py")


def install_prefixes(env: Mapping[str, str]) -> list[Source]:
    """Where a build installs unless it is told otherwise."""
    tops = "/usr/local", env.get("ROCM_PATH") or "/opt/rocm"
    return [
        Source(Path(top, part), "all", MOST_OTHERWISE) for top in tops for part in ("bin", "lib")
    ]


def named_in(texts: Iterable[str], own: Sequence[Path], most: int) -> list[Source]:
    """The files and folders that a build's command and variables name. They need not exist.

    Also where pkg-config's files in those folders lead.
    """
    paths = _paths_in(texts, own)
    further = set(_paths_in(_descriptions(paths), own)).difference(paths)
    return [source for path in (*paths, *sorted(further)) for source in _with_code(path, most)]


def _with_code(path: Path, most: int) -> list[Source]:
    """A folder that is too large to look through must not lose its headers and libraries.

    PyTorch and Boost have many thousands, and a Makefile names only the top: `-I$(TORCH)/include`.
    """
    if path.is_relative_to("/usr/include"):  # watched by its packages
        return [Source(path, "all", most)]
    if "include" in path.parts:
        return [Source(path, "all", MOST_IF_CONFIGURED)]
    first = list(islice(walk(str(path), deep=True), most + 1))
    if len(first) <= most:
        return [Source(path, "all", most)]
    # A few headers make no library: a folder of tools or of projects has those too.
    if sum(name.endswith(_HEADERS) for name in first) > most / 2:
        return [Source(path, "all", MOST_IF_CONFIGURED), *_libraries_of(path)]
    headers = Source(path / "include", "all", MOST_IF_CONFIGURED)
    return [Source(path, "all", most), headers, *_libraries_of(path)]


def _libraries_of(prefix: Path) -> list[Source]:
    return [Source(prefix / name, "all", MOST_OTHERWISE) for name in ("lib", "lib64")]


def named_in_build_files(
    checkout: Path, own: Sequence[Path], settings: Sequence[str] = (), path: Sequence[str] = ()
) -> list[Source]:
    """Also where the checkout's links lead. `settings` are the build's command and variables."""
    words = {word for text in _build_files(checkout, settings) for word in text.split()}
    names = set(_FILE_NAME.findall(" ".join((*words, *settings))))
    words = {word for word in words if "/" in word}
    called = set(_programs_called(names, path, own))
    pending = {*_paths_in((*words, *settings), own), *called}
    # A compiler's wrapper or a site's Makefile lies outside the checkout, and names more.
    followed: set[Path] = set()
    while pending:
        followed |= pending
        more = {word for file in pending for word in _outer_text(file).split() if "/" in word}
        words |= more
        pending = set(_paths_in(more, own)) - followed
    # The listing of PATH does not show where a program's link leads.
    linked = [Source(each, "all", 1) for each in sorted(called) if os.path.islink(each)]  # noqa: PTH114
    return [*named_in(words, own, MOST_OTHERWISE), *linked]


def _programs_called(names: set[str], path: Sequence[str], own: Sequence[Path]) -> Iterator[Path]:
    for folder in _foreign(map(Path, path), own):
        with suppress(OSError):
            yield from (each for each in folder.iterdir() if each.name in names)


def _outer_text(file: Path) -> str:
    """That of a script or a build file, and of nothing else."""
    with suppress(OSError):
        is_followed = file.is_file() and not _NOT_FOLLOWED.fullmatch(str(file))
        if is_followed and (_BUILD_FILE.fullmatch(file.name) or _text_of(file, 2) == "#!"):
            return _text_of(file)
    return ""


def _paths_in(texts: Iterable[str], own: Sequence[Path]) -> list[Path]:
    found = (name for text in texts for pattern in _PATHS for name in pattern.findall(text))
    names = set(map(os.path.normpath, found))
    return _foreign((Path(name) for name in sorted(names) if not _PASSED_OVER.fullmatch(name)), own)


def _foreign(paths: Iterable[Path], own: Sequence[Path]) -> list[Path]:
    return [path for path in paths if _is_foreign(path, own)]


def _descriptions(folders: Iterable[Path]) -> Iterator[str]:
    for folder in folders:
        with suppress(OSError):
            yield from (_text_of(each) for each in folder.glob("*.pc") if each.is_file())


def _is_foreign(path: Path, own: Sequence[Path]) -> bool:
    """Not one of benchbot's folders, nor above one."""
    related = (path.is_relative_to(each) or each.is_relative_to(path) for each in own)
    return path.is_absolute() and not any(related)


def _build_files(checkout: Path, settings: Sequence[str]) -> Iterator[str]:
    """Those known by their names, and each file that one of them or the settings name in turn."""
    others: dict[str, list[Path]] = {}
    named = _files_named(" ".join(settings))
    for entry in entries(checkout):
        with suppress(OSError):
            if entry.is_symlink():
                yield os.path.realpath(entry)
            elif entry.name == _NINJA_LOG:
                yield from _paths_in_ninja_log(Path(entry).read_bytes())
            elif entry.is_file() and (_BUILD_FILE.fullmatch(entry.name) or _is_script(entry)):
                yield (text := _text_of(Path(entry)))
                named.update(_files_named(text))
            elif entry.is_file() and not (
                _NO_SETTINGS.fullmatch(entry.name) or "/.git/" in entry.path
            ):
                file = Path(entry)
                name = f"{file.parent.name}.py" if file.name == "__init__.py" else file.name
                others.setdefault(name, []).append(file)
    while named:
        for file in others.pop(named.pop(), []):
            with suppress(OSError):
                if "\0" not in (text := _text_of(file)):
                    yield text
                    named.update(_files_named(text))


def _files_named(text: str) -> set[str]:
    modules = " ".join(part for found in _MODULES.findall(text) for part in found)
    return {*_FILE_NAME.findall(text), *(f"{name}.py" for name in re.findall(r"\w+", modules))}


def _paths_in_ninja_log(log: bytes) -> Iterator[str]:
    """A record starts with its size. With the top bit clear, it is a padded path and a checksum."""
    at = _NINJA_HEADER_BYTES
    while at < len(log):
        is_list, size = divmod(int.from_bytes(log[at : at + 4], "little"), 1 << 31)
        if not is_list:
            yield os.fsdecode(log[at + 4 : at + size].partition(b"\0")[0])
        at += 4 + size


def _is_script(entry: os.DirEntry[str]) -> bool:
    """One such as `configure` or `script/build`, whose name does not say so."""
    return "." not in entry.name and "/.git/" not in entry.path and _text_of(Path(entry), 2) == "#!"


def _text_of(path: Path, most: int = _BUILD_FILE_BYTES) -> str:
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(most)


def _site_folders(env: Mapping[str, str], path: Sequence[Path], own: Sequence[Path]) -> list[Path]:
    """Those of the machine's Python and of its user, which a side's venv sees behind its own."""
    python = shutil.which("python3", path=":".join(map(str, path)))
    if not python:
        return []
    variables = {**env, "HOME": str(Path.home())}
    done = subprocess.run(
        [python, "-c", _SITES],
        env=variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        cwd="/",
    )
    folders = map(Path, os.fsdecode(done.stdout).splitlines())
    return [each for each in folders if _is_foreign(each, own)]
