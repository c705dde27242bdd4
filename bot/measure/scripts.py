"""Reads the scripts that a command starts. Called inside a side's place."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_LONGEST = 1 << 20
_COMMENT = re.compile(r"#(?<!\S#).*")
_DOCSTRING = re.compile(r"""(\A|:[ \t]*\n)\s*r?("{3}|'{3}).*?\2""", re.DOTALL)
_STRING = re.compile(r""""[^"\n]*"|'[^'\n]*'""")
_ECHO = re.compile(r"""\b(echo|printf)\b("[^"\n]*"|'[^'\n]*'|[^\n;&|"'])*""")
_CHANGE_OF_FOLDER = re.compile(r"""(?:\bcd|\bpushd|\s-C) +["']?([^\s;&"']+)""")
_IMPORT = re.compile(r"""(?:from +([\w.]+) +import|import|-m(?:["'],)?) +["']?(\([^)]*|[\w., ]+)""")
#: Calls whose strings are for people.
_TELLING = re.compile(r"(.*\.)?(print|debug|info|warn(ing)?|error|exit|add_argument|\w+Error)")


def sets_variable(name: str, command: str, checkout: Path) -> bool:
    """Whether the command replaces its value, or a script does that the command leads to.

    Showing it, passing it on and giving it a default do not count.
    """
    owed, seen, tried = [(command, checkout, False)], set[Path](), set[str]()
    starts = {checkout, checkout / "src"}
    while owed:
        text, folder, is_python = owed.pop()
        if name in text and (_python_sets if is_python else _shell_sets)(name, text):
            return True
        code = re.sub(r"\$\w+/?|\$\{\w+\}/?", "", _without_remarks(text))
        # A variable before a path mostly stands for the checkout, or the script's own folder.
        for each in _CHANGE_OF_FOLDER.findall(code):
            starts.update((checkout / each, folder / each))
        named = {f"{top}/{e}" for e in _files_in(code, is_python) for top in (*starts, folder)}
        for file in filter(os.path.isfile, named - tried):
            with suppress(OSError):
                if (real := Path(file).resolve()) not in seen:
                    seen.add(real)
                    owed.extend(_script(real))
        tried |= named
    return False


def _without_remarks(text: str) -> str:
    return _DOCSTRING.sub(r"\1", _COMMENT.sub("", text))


def _shell_sets(name: str, text: str) -> bool:
    own = rf"""["']?\$+[{{(]?{name}\b"""
    if_unset = rf"-z +{own}[^\n;&|]*(&&[^\n;]*|[;\s]+then\b(?s:.*?)\b(fi|else|elif)\b)"
    code = re.sub(if_unset, "", _ECHO.sub("", _COMMENT.sub("", text)))
    return bool(re.search(rf"""(?<!\$)\b{name}(=| :?= |["']\] *=(?!=) *)(?! |{own})""", code))


def _python_sets(name: str, text: str) -> bool:
    try:
        owed: list[ast.AST] = [ast.parse(text)]
    except (SyntaxError, ValueError, RecursionError):  # it may be for a newer Python
        return _shell_sets(name, _without_remarks(text))
    if_unset = rf"'{name}' not in [\w.]+|not [\w.]+\('{name}'.*\)|[\w.]+\('{name}'\) is None"
    while owed:
        node = owed.pop()
        if any(name not in ast.unparse(value) for value in _values_given(name, node)):
            return True
        match node:
            case ast.Expr(ast.Constant()):
                pass
            case ast.Call(called) if _TELLING.fullmatch(ast.unparse(called)):
                pass
            case ast.If(test) if re.fullmatch(if_unset, ast.unparse(test)):
                owed += node.orelse
            case ast.Constant(str(command)) if name in command and _shell_sets(name, command):
                return True
            case _:
                owed += ast.iter_child_nodes(node)
    return False


def _values_given(name: str, node: ast.AST) -> list[ast.expr]:
    match node:
        case ast.Assign([ast.Subscript(slice=ast.Constant(key)), *_], value) if key == name:
            return [value]
        case ast.Call(ast.Attribute(attr="putenv"), [ast.Constant(key), value]) if key == name:
            return [value]
        case ast.keyword(word, value) if word == name:
            return [value]
        case ast.Dict(keys, values):
            pairs = zip(keys, values, strict=True)
            return [v for k, v in pairs if isinstance(k, ast.Constant) and k.value == name]
    return []


def _files_in(code: str, is_python: bool) -> Iterator[str]:
    # Python names files only in strings, and a large package has millions of other words.
    words = " ".join(_STRING.findall(code)) if is_python else code
    for word in set(re.findall(r"[\w.][\w./+-]*", words)):
        yield "Makefile" if word == "make" else word
    for package, names in _IMPORT.findall(code):
        for module in (f"{package}.{each}" for each in re.findall(r"[\w.]+", names)):
            path = "../" * (len(package) - len(package.lstrip(".")) - 1)
            for part in filter(None, module.split(".")):
                yield from (f"{path}{part}.py", f"{path}{part}/__init__.py")
                path += f"{part}/"
            yield f"{path}__main__.py"


def _script(file: Path) -> Iterator[tuple[str, Path, bool]]:
    """If it is one: its text, its folder, and whether it is Python."""
    with file.open(errors="replace") as opened:
        text = opened.read(_LONGEST)
    is_python = file.suffix == ".py" or bool(re.match(r"#!.*python", text))
    if is_python or text.startswith("#!") or file.suffix == ".sh" or file.name == "Makefile":
        yield text, file.parent, is_python
