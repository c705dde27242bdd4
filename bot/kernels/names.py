"""Kernel names: the same in two builds, the same in a trace, and short enough to read."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from bot.kernels.compiled import Compiled
from bot.text import clip

#: A name up to this long keeps all its template arguments.
SHORT = 56
_MAX_DEPTH = 8

_UNSTABLE = re.compile(
    r"""(?: \.kd | \ \[clone\ \.kd\] | \ \(\.kd\) )$            # the descriptor's suffix
    | (?: \ \(|\ \[clone\ )? \.(?:intern|static|anon|llvm|__uniq)\.\w+ (?:\.kd)? [])]?  # the unit's
    | (?<=^__omp_offloading)_[0-9a-f]+_[0-9a-f]+               # the source file's inode
    | \b(?:ROCPRIM|HIPCUB|THRUST|CUB|_V)_\d\w{0,200}(?:_NS|_SM_\w{1,200}):: # a library's version
    """,
    re.VERBOSE,
)
# GNU's demangler writes `{lambda(int)#2}` where LLVM's writes `'lambda0'(int)`.
_LAMBDA_NUMBER = re.compile(r"#(\d{1,9})\}|(?<='lambda)(\d{0,9})'")
_REGION = re.compile(r"(__omp_offloading_.*)_l(\d{1,9})(?:_\d{1,9})?")
_NOT_A_WORD = re.compile(r"[\s{}']+")
_QUALIFIER = re.compile(r"\(anonymous namespace\)::|(?<![\w:])(?:\w+::)+")
_BRACKET = re.compile(r"[<>(){}\[\], ]")
_BRACKET_OPENS = re.compile(r"[<({\[]")
_CLOSES = dict(zip("<({[", ">)}]", strict=True))


def stable_name(name: str) -> str:
    """Without what differs between two builds of one kernel."""
    return _UNSTABLE.sub("", name)


def without_lambda_numbers(name: str) -> str:
    """Compilers number a function's lambdas in order, so adding one renames the later ones."""
    return _LAMBDA_NUMBER.sub("", name)


def region_of(name: str) -> tuple[str, int] | None:
    """OpenMP names a kernel after the function and the line of its target region."""
    found = _REGION.fullmatch(name)
    return (found[1], int(found[2])) if found else None


def spelling_key(name: str) -> str:
    """Equal for one kernel, whichever demangler spelt its name. The profiler has its own."""
    name = stable_name(name)
    numbers = sorted(
        int(gnu) if gnu else int(llvm or -1) + 2 for gnu, llvm in _LAMBDA_NUMBER.findall(name)
    )
    return _NOT_A_WORD.sub("", without_lambda_numbers(name)) + "".join(f"#{n}" for n in numbers)


class Signature(NamedTuple):
    """`f`, `ns::f<int>` and `int*`, for `void ns::f<int>(int*)`."""

    family: str
    function: str
    parameters: str


Named = tuple[Compiled, Signature]


def signature(name: str) -> Signature:
    function, parameters = _function_and_parameters(stable_name(name))
    region = region_of(function)
    family = region[0] if region else _QUALIFIER.sub("", function.partition("<")[0])
    return Signature(family, function, parameters)


def template_arguments(function: str) -> list[str]:
    return _template(function).arguments


def spellings(name: str) -> tuple[str, ...]:
    """The ways in which someone may type a kernel's name."""
    family, function, _ = signature(name)
    return name, function, _QUALIFIER.sub("", function), function.partition("<")[0], family


def within(name: str, limit: int) -> str:
    """Leaves out whole arguments, so that every bracket still closes."""
    if len(name) <= limit:
        return name
    marks = [position for position, mark in _outside_brackets(name) if mark in "<>(){}[]"]
    groups = [(start + 1, end) for start, end in zip(marks[::2], marks[1::2], strict=False)]
    if not groups:
        return clip(name, limit)
    outside = len(name) - sum(end - start for start, end in groups)
    room, pieces, position = max(limit - outside, 0) // len(groups), [], 0
    for start, end in groups:
        pieces += [name[position:start], _arguments_within(name[start:end], room)]
        position = end
    short = "".join([*pieces, name[position:]])
    return short if len(short) <= limit else clip(name[: marks[0]], limit - 1) + "…"


def _arguments_within(text: str, room: int) -> str:
    if len(text) <= room:
        return text
    shown: list[str] = []
    for argument in _template(f"<{text}>").arguments:
        opened = _BRACKET_OPENS.search(argument)
        if opened and len(argument) > SHORT // 2:
            argument = f"{argument[: opened.end()]}…{_CLOSES[opened[0]]}"
        if (room := room - len(argument) - 2) < 1:
            return ", ".join([*shown, "…"])
        shown.append(argument)
    return ", ".join(shown)


class _Template(NamedTuple):
    head: str
    arguments: list[str]
    tail: str = ""

    def spelt(self, arguments: Iterable[str]) -> str:
        """The name with these template arguments. Consecutive ellipses become one."""
        shown: list[str] = []
        for each in arguments:
            if each != "…" or shown[-1:] != ["…"]:
                shown.append(each)
        return f"{self.head}<{', '.join(shown)}>{self.tail}" if shown else self.head + self.tail


def short_names(names: Iterable[str]) -> dict[str, str]:
    """For each name, the shortest form that tells it from the others.

    The return type, namespaces and parameters go. A long name also loses the template arguments
    that its namesakes share. Names that would then be the same keep more.
    """
    parts = {name: _function_and_parameters(stable_name(name)) for name in names}
    plain = {name: _QUALIFIER.sub("", function) for name, (function, _) in parts.items()}
    namesakes = defaultdict(list)
    for each in dict.fromkeys(plain.values()):
        namesakes[each.partition("<")[0]].append(each)
    cut: dict[str, str] = {}
    for group in namesakes.values():
        if any(len(each) > SHORT for each in group):
            cut |= _differences(group, _MAX_DEPTH) if group[1:] else {group[0]: _start(group[0])}
    short = {name: each if len(each) <= SHORT else cut[each] for name, each in plain.items()}
    clashes = defaultdict(list)
    for name, each in short.items():
        clashes[each].append(name)
    for shared, group in clashes.items():
        if group[1:]:
            parameters = _parameter_differences({name: parts[name][1] for name in group})
            choices = (
                [plain[name] for name in group],
                [shared + parameters[name] for name in group],
                [parts[name][0] for name in group],
            )
            distinct = next((each for each in choices if len(set(each)) == len(group)), group)
            short |= zip(group, distinct, strict=True)
    return short


def _function_and_parameters(name: str) -> tuple[str, str]:
    """`ns::f<int>` and `int*` from `void ns::f<int>(int*)`."""
    marks = list(_outside_brackets(name.replace("(anonymous namespace)", "_" * 21)))
    opened = [position for position, mark in marks if mark == "("]
    if not opened or not opened[-1] or not name.endswith(")"):
        return name, ""
    spaces = [position + 1 for position, mark in marks if mark == " " and position < opened[-1]]
    return name[spaces[0] if spaces else 0 : opened[-1]], name[opened[-1] + 1 : -1]


def _parameter_differences(parameters: dict[str, str]) -> dict[str, str]:
    lists = {name: f"<{_QUALIFIER.sub('', each)}>" for name, each in parameters.items()}
    short = _differences(set(lists.values()), _MAX_DEPTH)
    return {name: f"({short[each][1:-1]})" for name, each in lists.items()}


def _outside_brackets(text: str) -> Iterator[tuple[int, str]]:
    """The commas, spaces and outermost brackets of `text`."""
    depth = 0
    for found in _BRACKET.finditer(text):
        depth -= found[0] in ">)}]"
        if depth == 0:
            yield found.start(), found[0]
        depth += found[0] in "<({["


def _template(text: str) -> _Template:
    brackets = [position for position, mark in _outside_brackets(text) if mark in "<>"]
    if len(brackets) < 2:
        return _Template(text, [])
    inside = text[brackets[0] + 1 : brackets[1]]
    commas = [position for position, mark in _outside_brackets(inside) if mark == ","]
    bounds = zip([-1, *commas], [*commas, len(inside)], strict=True)
    arguments = [inside[start + 1 : end].strip() for start, end in bounds]
    return _Template(text[: brackets[0]], arguments, text[brackets[1] + 1 :])


def _differences(texts: Iterable[str], depth: int) -> dict[str, str]:
    """Each text, with only the template arguments in which it differs from its namesakes."""
    groups: defaultdict[object, dict[str, _Template]] = defaultdict(dict)
    for text in texts:
        template = _template(text)
        groups[template.head, len(template.arguments)][text] = template
    short: dict[str, str] = {}
    for group in groups.values():
        if len(group) == 1 or not depth:
            short |= {text: _start(text) for text in group}
            continue
        columns = map(set, zip(*(each.arguments for each in group.values()), strict=True))
        spellings = [_differences(each, depth - 1) if len(each) > 1 else {} for each in columns]
        for text, template in group.items():
            pairs = zip(spellings, template.arguments, strict=True)
            short[text] = template.spelt(spelling.get(each, "…") for spelling, each in pairs)
    return short


def _start(text: str) -> str:
    """A name with no namesake keeps its first arguments, without their own."""
    if len(text) <= SHORT // 2:
        return text
    template = _template(text)
    room, shown = SHORT - len(template.head), []
    for argument in map(_template, template.arguments):
        brief = argument._replace(tail="").spelt(["…"] if argument.arguments else [])
        room -= len(brief) + 2
        shown.append(brief if room >= 0 else "…")
    return template.spelt(shown)
