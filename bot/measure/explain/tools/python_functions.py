"""The function of a Python file that a sampled line belongs to.

Before Python 3.11 a frame has no class in its name, so each `forward` of a file would look like
the same function.
"""

import ast
import re
import warnings
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

#: A decorator that adds a function to others of its name.
_ADDS_NAMESAKE = re.compile(r"([\w.]+\.(setter|deleter|register)|(\w+\.)*dispatch)(\(|$)")


class Definition(NamedTuple):
    #: As in `__qualname__`, with what tells it from its namesakes in parentheses.
    name: str
    line: int
    #: With its decorators.
    lines: range


class PythonFunctions:
    def __init__(self, source: str) -> None:
        """Source that this Python cannot parse has no functions."""
        self._by_name: dict[str, list[Definition]] = defaultdict(list)
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                found = list(_definitions(ast.parse(source.removeprefix("\ufeff")), ""))
        except (SyntaxError, ValueError, RecursionError):
            found = []
        for frame_name, each in found:
            self._by_name[frame_name].append(each)

    def at(self, name: str, line: int) -> Definition | None:
        """The innermost function of this name that has the line.

        For a generator expression, it is the function in which that is written.
        """
        namesakes = reversed(self._by_name.get(_last_part(name), []))
        return next((each for each in namesakes if line in each.lines), None)


def _last_part(name: str) -> str:
    return name.rpartition(".")[2]


def _definitions(
    node: ast.AST, scope: str, around: Definition | None = None
) -> Iterator[tuple[str, Definition]]:
    """Each with the last part of its frames' name."""
    if isinstance(node, ast.ClassDef):
        scope += f"{node.name}."
    elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda):
        name = scope + getattr(node, "name", "<lambda>")
        first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        lines = range(first, (node.end_lineno or first) + 1)
        around = Definition(name + _distinction(node), node.lineno, lines)
        yield _last_part(name), around
        scope = f"{name}.<locals>."
    elif isinstance(node, ast.GeneratorExp) and around:
        lines = range(node.lineno, (node.end_lineno or node.lineno) + 1)
        yield "<genexpr>", around._replace(lines=lines)
    for child in ast.iter_child_nodes(node):
        yield from _definitions(child, scope, around)


def _distinction(node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda) -> str:
    """A property's setter has its getter's name, and `singledispatch`'s functions are all `_`.

    Neither the line nor the other functions count, since they may differ between the sides.
    """
    if isinstance(node, ast.Lambda):
        return ""
    decorators = [ast.unparse(each) for each in node.decorator_list]
    if node.name != "_" and not any(map(_ADDS_NAMESAKE.match, decorators)):
        return ""
    parameters = *node.args.posonlyargs, *node.args.args
    types = [ast.unparse(each.annotation) for each in parameters if each.annotation]
    return f"({', '.join([*decorators, *types])})"
