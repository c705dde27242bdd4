"""What launchers and log viewers put before each line."""

import re

_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z|[-+]\d\d:?\d\d)?"
_CTIME = r"[A-Z][a-z]{2} [A-Z][a-z]{2} [ \d]\d [\d:]{8} \d{4}"
#: Open MPI tags each piece that a rank writes, so its tag also stands inside a line.
#: Its options choose among the parts: the time, the job and rank, and the host and process.
_MPI_TAG = re.compile(
    rf"(?:\[?{_CTIME}\]?)?(?:\[(?:[\w@.-]{{1,80}},)?(\d{{1,9}})\](?:\[[\w.-]{{1,80}}:\w{{1,9}}\])?)?"
    r"(?<=[\]\d])<std(?:out|err)>:"
)
_KINDS = (
    # GitHub's timestamps, which `gh run view --log` puts after the job and the step.
    rf"(?:[^\t\n]{{1,200}}\t[^\t\n]{{1,200}}\t)?\[?{_STAMP}\]?(?: |$)",
    rf"\[(?:\d\d:\d\d:\d\d(?:\.\d+)?|{_CTIME})\](?: |$)",
    # torchrun, then MPICH and Intel MPI, then Slurm and ctest, then Docker Compose.
    r"\[(?:rank|default)(?P<torch>\d{1,9})\]:",
    r"\[(?P<mpich>\d{1,9})\](?: |$)",
    r" {0,5}(?P<task>\d{1,9}):(?: |$)",
    r"[a-z][\w.-]{0,80}[-_](?P<replica>\d{1,3}) +\|(?: |$)",
)
_PREFIX = re.compile("|".join(_KINDS))
#: No tool's own output looks like these prefixes, so one matching line is enough.
_CERTAIN = re.compile(r".*\dZ ?|\[(?:rank|default)\d+\]:")
#: Quick checks, so that most texts need no scan of each line.
_MAY_START = re.compile(r"\n(?:\d+:|\d{4}-|\[[\drdA-Z]| {1,5}\d+:)")
_MAY_HOLD = ("\t20", " | ")
_MAX_STACKED = 3


def without_prefixes(text: str) -> tuple[str, list[int] | None]:
    """The text as the tool wrote it, and where each line was, if lines had to move.

    Ranks write at the same time, so the lines of each are put together, in order of rank.
    """
    tagged = "<std" in text and _MPI_TAG.search(text)
    if not tagged and not _may_have_prefixes(text):
        return text, None
    lines = text.split("\n")
    ranks: list[int | None] = [None] * len(lines)
    if tagged:
        # Version 5 puts a space after the tag.
        spaced = not re.search(r"<std(?:out|err)>:[^ \n]", text)
        pattern = re.compile(f"{_MPI_TAG.pattern} ?") if spaced else _MPI_TAG
        for index, line in enumerate(lines):
            if tag := pattern.search(line):
                ranks[index], lines[index] = int(tag[1]) if tag[1] else None, pattern.sub("", line)
    for _ in range(_MAX_STACKED):
        if not _strip_one(lines, ranks):
            break
    if len(set(ranks) - {None}) < 2:
        return "\n".join(lines), None
    order = _by_rank(ranks[:-1] if not lines[-1] else ranks)
    return "".join(f"{lines[index]}\n" for index in order), [index + 1 for index in order]


def _may_have_prefixes(text: str) -> bool:
    start = f"\n{text[:40]}"
    return bool(
        _MAY_START.match(start) or any(map(text.__contains__, _MAY_HOLD)) or _MAY_START.search(text)
    )


def _strip_one(lines: list[str], ranks: list[int | None]) -> bool:
    """Strip each prefix of a kind that two lines in a row have, or all lines."""
    found = {index: match for index, line in enumerate(lines) if (match := _PREFIX.match(line))}
    everywhere = len(found) >= sum(map(bool, lines))
    kinds = {index: match.lastgroup or "time" for index, match in found.items()}
    recurring = {kind for index, kind in kinds.items() if kinds.get(index + 1) == kind}
    # A table's first cells may look like `[100]` and `[200]`. Ranks count from 0.
    numbers = {int(match["mpich"]) for match in found.values() if match["mpich"]}
    if len(numbers) > 1 and 0 not in numbers:
        recurring.discard("mpich")
    # torchrun puts no space after its tag, and PyTorch's own tag has one.
    rests = (lines[i][m.end() :] for i, m in found.items() if m.lastgroup == "torch")
    spaced = all(rest[:1] in ("", " ") for rest in rests)
    stripped = False
    for index, match in found.items():
        if everywhere or kinds[index] in recurring or _CERTAIN.fullmatch(match[0]):
            end = match.end() + (spaced and match.lastgroup == "torch")
            lines[index], stripped = lines[index][end:], True
            if match.lastgroup:
                ranks[index] = int(match[match.lastgroup])
    return stripped


def _by_rank(ranks: list[int | None]) -> list[int]:
    """Order lines by rank. A line without one stays with the line before it."""
    filled, latest = [], -1
    for rank in ranks:
        latest = latest if rank is None else rank
        filled.append(latest)
    return sorted(range(len(filled)), key=filled.__getitem__)
