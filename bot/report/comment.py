"""The pull request's comment, fitted to GitHub's limit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain, starmap
from typing import Any

from jinja2 import Template, Undefined
from markupsafe import Markup

from bot.compare.result import Comparison
from bot.report import markdown, table
from bot.report.cases import KINDS, QUIET, Case
from bot.report.context import Context
from bot.report.digest import Digest, group_of
from bot.report.failures import Incident
from bot.report.lines import Line
from bot.report.ratios import relative
from bot.report.templates import COMMENT, Filters, with_template
from bot.text import clip, counted, tail

COMMENT_LIMIT = 65_536

#: What to drop when the comment is too long, in order. Each step has the fewest items to keep,
#: and the parts that it shortens.
_STEPS = (
    (0, ("details", "held")),
    (0, ("grouped",)),
    (1, ("notable", "broken", "tails", "groups", "kernels", "runners", "warnings")),
)
#: About the shortest that a table line gets. It bounds how many rows can fit.
_SHORTEST_LINE = 50
#: With this many cases or fewer, the summary lists them all.
_FEW_CASES = 10
#: The summary's table shows this many lines, and this many of one group. The rest is folded.
_IN_VIEW = 10
_IN_VIEW_OF_GROUP = 5
#: The summary lists at most this many noisy cases. The groups list them all.
_MOST_NOISY = 10
#: The comment never lists more of these. report.html has them all.
_MOST = {"groups": 100, "kernels": 10, "tails": 10}
_CUT = "\n\n… cut to fit GitHub's limit.\n"

Room = dict[str, int]


@dataclass(frozen=True, slots=True)
class ShownGroup:
    name: str
    place: str
    size: int
    relative: str
    lines: list[Line]


def render_comment(comparison: Comparison, context: Context, limit: int = COMMENT_LIMIT) -> str:
    return comment_of(Digest(comparison, context), limit)


def comment_of(digest: Digest, limit: int = COMMENT_LIMIT) -> str:
    filters: Filters = {
        "code": _safely(lambda text: markdown.code(clip(text, 400))),
        "code_tag": _safely(lambda text: markdown.code_tag(clip(text, table.NAME_LIMIT))),
        "command": _safely(markdown.code),
        "fence": _safely(lambda text: markdown.fence(clip(text, 4000))),
        "kernel_table": _safely(table.of_kernels),
        "link": _safely(markdown.web_address),
        "table_header": _safely(table.header),
        "table_row": cache(_safely(table.row)),
        "tail": tail,
        "words": _safely(table.of_words),
    }
    fit = partial(_fit, _Parts(digest), limit)
    return with_template(COMMENT, digest.context.templates, fit, filters, _escape)


def _safely(function: Callable[..., str]) -> Callable[..., Markup]:
    return lambda *args, **options: Markup(function(*args, **options))


def _escape(value: object) -> object:
    """Escape all that a template prints, unless a filter has already made it Markdown."""
    if isinstance(value, Markup | Undefined):
        return value
    return Markup(markdown.prose(clip(str(value), 1000)))


class _Parts:
    """Builds the template's variables, given how many items each part may show."""

    def __init__(self, digest: Digest) -> None:
        self._digest = digest
        self._lines: dict[int, Line] = {}
        few = len(digest.notable) + len(digest.quiet) <= _FEW_CASES
        noisy = [each for each in digest.notable if _is_noisy(each)]
        self._unlisted = set(map(id, noisy[_MOST_NOISY:]))
        self._summary = [each for each in digest.notable if id(each) not in self._unlisted]
        self._summary += digest.quiet if few else []
        self._groups = digest.groups if digest.compares or not few else []
        self._budget = cache(lambda index: digest.describe.budget(digest.budgets[index]))
        self._few = few
        self.everything: Room = {
            "notable": len(self._summary),
            "grouped": 0 if few else sum(len(g.cases) for g in self._groups[: _MOST["groups"]]),
            "groups": len(self._groups),
            "tails": len(digest.tails),
            "broken": digest.tally.counts.get("broken", 0),
            "held": digest.tally.counts.get("held", 0),
            "kernels": min(len(digest.kernels.diff.changes), _MOST["kernels"]),
            "details": len(digest.details),
            "runners": len(digest.conditions.runners),
            "warnings": len(digest.conditions.warnings),
        }

    def variables(self, room: Room) -> dict[str, Any]:
        digest, first_held = self._digest, self.everything["broken"]
        summary = self._summary[: room["notable"]]
        shown, folded = self._fold(summary)
        kinds = Counter(line.kind for line in folded)
        if "inconclusive" in kinds:
            kinds["inconclusive"] += len(self._unlisted)
        return {
            "report": digest,
            "context": digest.context,
            "summary": list(map(self._line, summary)),
            "shown": shown,
            "folded": folded,
            "folded_counts": ", ".join(starmap(digest.tally.phrase, kinds.items())),
            "unlisted": len(self._unlisted),
            "tails": list(map(self._line, digest.tails[: room["tails"]])),
            "broken": list(map(self._budget, range(room["broken"]))),
            "held": list(map(self._budget, range(first_held, first_held + room["held"]))),
            "groups": [
                ShownGroup(
                    group.name,
                    digest.describe.place((group.runner, group.suite)),
                    len(group.cases),
                    relative(group.gain),
                    list(map(self._in_group, cases)),
                )
                for group, cases in zip(self._groups, self._grouped(room), strict=False)
            ],
            "kernels": digest.kernels.changes(room["kernels"]),
            "details": digest.details[: room["details"]],
            "is_small": self._few,
            "runners": digest.conditions.runners[: room["runners"]],
            "warnings": digest.conditions.warnings[: room["warnings"]],
            "left_out": ", ".join(self._left_out(room)),
        }

    def _fold(self, summary: list[Case | Incident]) -> tuple[list[Line], list[Line]]:
        """Show what needs action and fold the rest. If nothing does, show what has a verdict."""
        shown: list[Line] = []
        folded: list[Line] = []
        of_group: Counter[object] = Counter()
        urgent = bool(summary) and KINDS[self._line(summary[0]).kind].level != "green"
        for item in summary:
            line = self._line(item)
            group = (line.kind, group_of(item.row)) if isinstance(item, Case) else id(item)
            matters = KINDS[line.kind].level != "green" if urgent else line.kind != "inconclusive"
            has_room = len(shown) < _IN_VIEW and (self._few or of_group[group] < _IN_VIEW_OF_GROUP)
            (shown if matters and has_room else folded).append(line)
            of_group[group] += 1
        return shown, folded

    def _line(self, item: Case | Incident) -> Line:
        if id(item) not in self._lines:
            self._lines[id(item)] = self._digest.line(item)
        return self._lines[id(item)]

    def _in_group(self, case: Case) -> Line:
        """Groups omit why a case was too noisy; the summary and the full report say it."""
        line = self._line(case)
        return replace(line, reason="") if case.kind == "inconclusive" else line

    def _grouped(self, room: Room) -> Iterator[list[Case]]:
        left = room["grouped"]
        for group in self._groups[: room["groups"]]:
            yield group.cases[:left]
            left = max(0, left - len(group.cases))

    def _left_out(self, room: Room) -> Iterator[str]:
        lacking = {part: count - room[part] for part, count in self.everything.items()}
        grouped = list(chain.from_iterable(self._grouped(room)))
        shown = sum(case.kind in QUIET for case in grouped)
        unchanged = "unchanged case" if self._digest.compares else "row"
        hidden = self._digest.details[room["details"] :]
        counts = {
            "output": sum(bool(detail.output) for detail in hidden) + lacking["tails"],
            unchanged: 0 if self._few else len(self._digest.quiet) - shown,
            "noisy case": len(self._unlisted.difference(map(id, grouped))),
            "milder result": lacking["notable"],
            "group": lacking["groups"],
            "kernel": lacking["kernels"],
            "command": lacking["details"],
            "broken budget": lacking["broken"],
            "held budget": lacking["held"],
            "runner": lacking["runners"],
            "warning": lacking["warnings"],
        }
        return (counted(count, noun) for noun, count in counts.items() if count)


def _is_noisy(item: Case | Incident) -> bool:
    return isinstance(item, Case) and item.kind == "inconclusive"


def _fit(parts: _Parts, limit: int, template: Template, problems: list[str]) -> str:
    render, lines = partial(_render, parts, limit, template, problems), limit // _SHORTEST_LINE
    room = {part: min(n, lines, _MOST.get(part, n)) for part, n in parts.everything.items()}
    room["grouped"] = max(0, min(room["grouped"], lines - room["notable"]))
    text = render(room)
    for least, step in _STEPS:
        if len(text) > limit:
            text = _fullest(render, room, step, least, limit)
            room = _shortened(room, step, least)
    return text if len(text) <= limit else _cut(text, limit)


def _shortened(room: Room, step: Sequence[str], most: int) -> Room:
    return room | {part: min(room[part], most) for part in step}


def _render(parts: _Parts, limit: int, template: Template, problems: list[str], room: Room) -> str:
    """Stops just past the limit, so that a try costs little more than a comment."""
    pieces, size = [], 0
    for piece in template.generate(parts.variables(room), problems=problems):
        pieces.append(piece)
        size += len(piece)
        if size > limit:
            break
    return "".join(pieces)


def _fullest(
    render: Callable[[Room], str], room: Room, step: Sequence[str], least: int, limit: int
) -> str:
    """Bisect for how many fit, to within a twentieth. Too long if not even `least` do."""
    fits, too_many = least, max(room[part] for part in step)
    text = render(_shortened(room, step, least))
    while len(text) <= limit and too_many - fits > 1 + fits // 20:
        middle = (fits + too_many) // 2
        if len(tried := render(_shortened(room, step, middle))) <= limit:
            fits, text = middle, tried
        else:
            too_many = middle
    return text


def _cut(text: str, limit: int) -> str:
    """Cut at a line's end, because an unclosed code span would leave its text unescaped."""
    kept = text[: max(0, limit - len(_CUT))].rpartition("\n")[0]
    return (kept + _CUT)[:limit]
