"""`include`: more suites, rows and budgets from other files of the repository."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path, PurePosixPath
from typing import Any, Protocol

from pathspec import GitIgnoreSpec
from pydantic import ValidationError

from bot.config.budget import Budget
from bot.config.document import MAX_BYTES, Allowance, Document
from bot.config.fields import Name, Section, as_list, key_of
from bot.config.root import Config
from bot.config.rows import RowRule, Selector
from bot.config.suite import Suite
from bot.results import Place

MAX_FILES = 256


class IncludedFile(Section):
    suites: dict[Name, Suite] = {}
    rows: list[RowRule] = []
    budgets: list[Budget] = []


class FileTree(Protocol):
    """A repository's files, by their paths from its top."""

    def paths(self, globs: Sequence[str]) -> Iterable[str]:
        """At least those that match."""

    def read(self, path: str) -> bytes | None:
        """None for a link that leads nowhere, or out of the repository."""


@dataclass(frozen=True)
class FolderFiles:
    top: Path

    @classmethod
    def around(cls, config: Path) -> "FolderFiles":
        """The repository that holds `config`, or else the one that we are in."""
        folders = *config.resolve().parents, Path.cwd(), *Path.cwd().parents
        return cls(next((each for each in folders if (each / ".git").exists()), Path.cwd()))

    def paths(self, globs: Sequence[str]) -> Iterable[str]:
        # As in git, `**` within a name is two `*`, and at the end it matches files too.
        wider = ("/".join(_widened(part) for part in glob.split("/")) for glob in globs)
        found = chain.from_iterable(
            self.top.glob(f"{g}/*" if g.endswith("**") else g) for g in wider
        )
        return {str(path.relative_to(self.top)) for path in found if not path.is_dir()}

    def read(self, path: str) -> bytes | None:
        file = (self.top / path).resolve()
        if not (file.is_relative_to(self.top.resolve()) and file.is_file()):
            return None
        with file.open("rb") as opened:
            return opened.read(MAX_BYTES + 1)


def _widened(part: str) -> str:
    return "*" if "**" in part and part != "**" else part


def matching(globs: Iterable[str], paths: Iterable[str]) -> list[str]:
    """Each glob is from the top of the repository, and matches files but not their folders."""
    found = []
    for glob in (str(PurePosixPath(each)) for each in globs):
        spec, depth = GitIgnoreSpec.from_lines([f"/{glob}"]), glob.count("/")
        found += sorted(p for p in spec.match_files(paths) if "**" in glob or p.count("/") == depth)
    return list(dict.fromkeys(map(str, found)))


def included_documents(main: Document, files: FileTree | None, left: Allowance) -> list[Document]:
    typed = main.value("include")
    globs = [] if typed is None else as_list(typed)
    if not (globs and all(isinstance(each, str) for each in globs)):
        return []  # the model says what is wrong, if anything is
    for number, glob in enumerate(globs):
        path = PurePosixPath(glob)
        if path.is_absolute() or ".." in path.parts or not path.parts or glob.startswith("~"):
            cure = "give a path from its top, such as projects/*/benchbot.yml"
            raise main.error(["include", number], f"{glob!r} leaves the repository; {cure}")
    paths = list(files.paths([str(PurePosixPath(each)) for each in globs])) if files else []
    for number, glob in enumerate(globs):
        if not matching([glob], paths):
            hint = "paths start at the top of the repository"
            raise main.error(["include", number], f"no file matches {glob!r}; {hint}")
    names = matching(globs, paths)
    if len(names) > MAX_FILES:
        raise main.error(["include"], f"{len(names):,} files match; the limit is {MAX_FILES}")
    documents = []
    for name in names:
        if (data := files.read(name) if files else None) is None:
            raise main.error(["include"], f"{name} is a link to no file of the repository")
        if data != main.data:  # a wide glob matches the config itself
            documents.append(Document.read(data, name, left))
    return documents


def merged(main: Document, included: Sequence[Document]) -> dict[str, Any]:
    """The main file's content, with the others' entries after its own."""
    content = dict(main.content)
    spelt = {
        key: next((k for k in content if key_of(k) == key), key)
        for key in IncludedFile.model_fields
    }
    suites = main.value("suites") or {}
    lists = {key: main.value(key) or [] for key in ("rows", "budgets")}
    if not (isinstance(suites, dict) and all(isinstance(each, list) for each in lists.values())):
        return content  # the model says what is wrong
    owners = dict.fromkeys(suites, main.source)
    for document in included:
        part = _validated(document)
        for name in part.suites:
            if owners.setdefault(name, document.source) != document.source:
                raise document.error(["suites", name], f"{owners[name]} has this suite too")
        suites = suites | part.suites
        lists = {
            key: [*entries, *_own_rules(document, part, key)] for key, entries in lists.items()
        }
    return content | {spelt[key]: value for key, value in {"suites": suites, **lists}.items()}


def _own_rules(document: Document, part: IncludedFile, key: str) -> Iterator[Selector]:
    """One project's rules must not silence another's. A file without suites is no project."""
    for number, rule in enumerate(getattr(part, key)):
        if not part.suites:
            yield rule
        elif own := [name for name in part.suites if rule.selects_place(Place(suite=name))]:
            yield rule.model_copy(update={"within": own})
        else:
            cause = "this holds for none of the file's own suites; move it to the main config"
            raise document.error([key, number], cause)


def _validated(document: Document) -> IncludedFile:
    for key in Config.model_fields.keys() - IncludedFile.model_fields.keys():
        if document.value(key_of(key)) is not None:
            allowed = "an included file may have only `suites`, `rows` and `budgets`"
            raise document.error([key], f"{allowed}; set this in the main config")
    try:
        return IncludedFile.model_validate(document.content)
    except ValidationError as invalid:
        raise document.explain(invalid) from None
