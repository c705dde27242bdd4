"""One YAML file of a config: reading it within limits, and finding the line of an error."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import yaml
from pydantic import ValidationError

from bot.config.fields import key_of
from bot.errors import InputError

MAX_BYTES = 1 << 20
MAX_VALUES = 100_000
#: With every alias written out.
MAX_CHARACTERS = 4 * MAX_BYTES
MAX_DEPTH = 20

_EXPECTED = {
    "dict_type": "expected a mapping of keys to values",
    "list_type": "expected a list",
    "string_type": "expected text",
    "missing": "this key is required",
    "too_short": "this needs at least one entry",
}
_CURES = {
    "found undefined alias": "put a value that starts with * in quotes",
    "mapping values are not allowed": "put a value that holds `: ` in quotes, or mend the indent",
}
# As pasted from a web page: in the indent, or after a key or a dash.
_NO_BREAK_SPACE = re.compile(rb"^[ -]*(?:[\w-]+: *)?\xc2\xa0", re.MULTILINE)


class _Loader(yaml.SafeLoader):
    """Values stay as typed, and the model gives them their types.

    YAML by itself reads `6.10` as 6.1, `010` as 8, `1:30` as 90 and `ON` as true.
    """


for _kind in ("int", "float", "timestamp", "bool", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_kind}", lambda _loader, node: node.value)


@dataclass
class Allowance:
    """What is left of the limits, which a config shares with the files that it includes."""

    bytes: int = MAX_BYTES
    values: int = MAX_VALUES
    characters: int = MAX_CHARACTERS


@dataclass(frozen=True)
class Document:
    #: Its name in errors.
    source: str
    data: bytes
    root: yaml.Node
    content: Any

    @classmethod
    def read(cls, data: bytes, source: str, left: Allowance) -> "Document":
        left.bytes -= len(data)
        if left.bytes < 0:
            raise InputError(f"{source}: a config may have {MAX_BYTES:,} bytes at most")
        if pasted := _NO_BREAK_SPACE.search(data):
            line = data.count(b"\n", 0, pasted.start()) + 1
            raise InputError(
                f"{source}:{line}: a no-break space, which YAML reads as text; use spaces"
            )
        return cls(source, data, *_read_yaml(data, source, left))

    def value(self, key: str) -> Any:
        """Of a top-level key, however that is spelt."""
        entries = self.content.items() if isinstance(self.content, dict) else ()
        return next((value for typed, value in entries if key_of(typed) == key), None)

    def error(self, steps: Sequence[str | int], message: str) -> InputError:
        line, path = _locate(self.root, steps)
        return InputError(f"{self.source}:{line}: {'.'.join(path)}: {message}")

    def explain(self, invalid: ValidationError) -> InputError:
        return InputError(_explain(invalid, self.root, self.source))


def _read_yaml(data: bytes, source: str, left: Allowance) -> tuple[yaml.Node, Any]:
    try:
        loader = _Loader(data)
        root = loader.get_single_node()
        if root is None:
            raise InputError(f"{source} is empty; `benchbot init` writes a starter config")
        _check_shape(root, source, left)
        return root, loader.construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise InputError(f"{source}{_syntax_problem(error, data)}") from None
    except yaml.YAMLError:
        raise InputError(f"{source}: not a text file; save it as UTF-8") from None
    except RecursionError:
        raise InputError(f"{source}: nested more than {MAX_DEPTH} levels deep") from None


def _syntax_problem(error: yaml.MarkedYAMLError, data: bytes) -> str:
    """The line and the cause. YAML's own words for the usual slips do not name them."""
    problem = error.problem or ""
    number = error.problem_mark.line + 1 if error.problem_mark else 1
    if "'\\t'" in problem:
        return f":{number}: a tab cannot indent or separate here; use spaces"
    lines = data.decode("utf-8-sig", "replace").split("\n")[:number]
    said = [
        (i, line)
        for i, line in enumerate(lines, 1)
        if re.match(r"\s*[^\s#]", line) and line.strip() != "---"
    ]
    if said and not re.search(r":(\s|$)|[{\[]", said[0][1]):
        return f":{said[0][0]}: this line is no `key: value`; remove it, or start it with #"
    cure = next((f"; {cure}" for start, cure in _CURES.items() if problem.startswith(start)), "")
    if error.context == "while scanning an alias":
        cure = f"; {_CURES['found undefined alias']}"
    return f":{number}: not valid YAML: {problem}{cure}"


def _check_shape(root: yaml.Node, source: str, left: Allowance) -> None:
    """Refuse a key given twice, which YAML would drop silently, and aliases that explode."""
    pending = [(root, 0)]
    while pending:
        node, depth = pending.pop()
        left.values -= 1
        if left.values <= 0:
            raise InputError(f"{source}: a config may have {MAX_VALUES:,} values at most")
        if depth > MAX_DEPTH:
            raise InputError(f"{source}: nested more than {MAX_DEPTH} levels deep")
        left.characters -= _characters(node)
        if left.characters < 0:
            raise InputError(
                f"{source}: with its aliases written out, a config may have "
                f"{MAX_CHARACTERS:,} characters at most"
            )
        if isinstance(node, yaml.SequenceNode):
            pending += [(item, depth + 1) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if str(key.value) in seen:
                    line = key.start_mark.line + 1
                    raise InputError(f"{source}:{line}: {key.value!r} is given twice; keep one")
                seen.add(str(key.value))
                pending.append((value, depth + 1))


def _characters(node: yaml.Node) -> int:
    """Of a value's own text, or of a mapping's keys."""
    texts = [key for key, _ in node.value] if isinstance(node, yaml.MappingNode) else [node]
    return sum(len(each.value) for each in texts if isinstance(each, yaml.ScalarNode))


def _explain(invalid: ValidationError, root: yaml.Node, source: str) -> str:
    """One message. Of the alternatives of a union, the one that got furthest is the one meant."""
    found = []
    for error in invalid.errors():
        key = [error["ctx"]["key"]] if error["type"] == "key" else []
        within = error["ctx"]["within"] if error["type"] == "name" else ()
        line, path = _locate(root, [*error["loc"], *within, *key])
        if error["type"] == "missing":
            path.append(str(error["loc"][-1]))
        message = _EXPECTED.get(error["type"]) or error["msg"].removeprefix("Value error, ")
        place = ".".join(path[:-1] if key else path)
        text = f"{source}:{line}: {place + ': ' if place else ''}{message}"
        found.append((len(path), not error["type"].endswith("_type"), text))
    return max(found, key=lambda each: each[:2])[2]


def _locate(node: yaml.Node, steps: Sequence[str | int]) -> tuple[int, list[str]]:
    """The line and the keys that `steps` lead to. pydantic's own steps are passed over."""
    line, path = node.start_mark.line, []
    for step in steps:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
            node = node.value[step]
            line = node.start_mark.line
            path.append(str(step))
        elif isinstance(node, yaml.MappingNode):
            entries = [entry for entry in node.value if key_of(entry[0].value) == key_of(step)]
            if entries:
                key, node = next((e for e in entries if e[0].value == step), entries[0])
                line = key.start_mark.line
                path.append(key.value)
    return line + 1, path
