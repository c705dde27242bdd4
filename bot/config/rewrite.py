"""Changing budgets' limits in a config's own text, so that comments and layout stay."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml
from yaml.reader import Reader

from bot.config.budget import Budget
from bot.config.document import Allowance, Document
from bot.config.fields import key_of
from bot.config.include import FolderFiles, included_documents
from bot.errors import InputError


def rewrite_budgets(path: Path, fitted: Mapping[int, Budget]) -> None:
    """`fitted` holds new budgets by their place in the list. Each changes in its own file."""
    files, left = FolderFiles.around(path), Allowance()
    main = Document.read(path.read_bytes(), str(path), left)
    included = {files.top / each.source: each for each in included_documents(main, files, left)}
    rewritten, first = {}, 0
    for file, document in {path: main, **included}.items():
        budgets = _budgets(document)
        # An included file's budgets were given their `within` as they were loaded.
        wanted = [
            fitted.get(number, budget).model_copy(update={"within": budget.within})
            for number, budget in enumerate(budgets, first)
        ]
        if wanted != budgets:
            rewritten[file] = _with_budgets(document, wanted)
        first += len(budgets)
    for file, data in rewritten.items():
        file.write_bytes(data)


def _budgets(document: Document) -> list[Budget]:
    return [Budget.model_validate(each) for each in document.value("budgets") or ()]


def _with_budgets(document: Document, wanted: list[Budget]) -> bytes:
    encoding = Reader(document.data).encoding or "utf-8"
    text = document.data.decode(encoding)
    entries = _value_of(yaml.compose(text, yaml.SafeLoader), "budgets")
    pairs = zip(entries.value if entries else (), wanted, strict=False)
    edits = {edit for entry, budget in pairs for edit in _edits(text, entry, budget)}
    for start, end, limit in sorted(edits, reverse=True):
        text = text[:start] + limit + text[end:]
    result = Document.read(text.encode(encoding), document.source, Allowance())
    if _budgets(result) != wanted or _all_but_budgets(result) != _all_but_budgets(document):
        raise InputError(
            f"{document.source} is unchanged: a limit to update is shared through a YAML anchor, "
            "or spread over lines; write each limit out in its own budget"
        )
    return result.data


def _all_but_budgets(document: Document) -> dict[str, object]:
    return {key: value for key, value in document.content.items() if key_of(key) != "budgets"}


def _edits(text: str, entry: yaml.Node, budget: Budget) -> Iterator[tuple[int, int, str]]:
    for kind, limits in budget.limits().items():
        node = _value_of(entry, kind)
        if node is None:
            continue
        scalars = node.value if isinstance(node, yaml.SequenceNode) else [node]
        for scalar, limit in zip(scalars, limits, strict=True):
            # The node also spans its quotes and its anchor.
            start = text.rfind(scalar.value, scalar.start_mark.index, scalar.end_mark.index)
            if start >= 0 and limit != scalar.value:
                yield start, start + len(scalar.value), limit


def _value_of(mapping: yaml.Node | None, key: str) -> yaml.Node | None:
    pairs = mapping.value if mapping else ()
    return next((value for name, value in pairs if key_of(name.value) == key), None)
