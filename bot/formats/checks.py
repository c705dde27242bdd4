"""The columns of a table in which a script says whether its answer was right."""

import re
from collections.abc import Iterable, Sequence

from bot.formats.reading import Results, TableRow, fold, unit_of_name
from bot.results import Better

#: A column in which a script says whether its answer was right, and how it says no. In one that
#: could also be a parameter, like `check_nan` or `two_pass`, `False` is not a failure.
_CHECK = re.compile(
    r"(?P<bare>(?:is[\W_])?(?:ok|pass|valid|close|equal|accurate|finite)|(?:.*[\W_])?accuracy"
    r"|(?:(?:out|outputs?|results?)[\W_])?match)\??"
    r"|(?:.*[\W_])?(?:(?P<flag>all_?close|correct(?:ness)?|passed|verified|matches|success)"
    r"|pass|ok|match|result|status|check|verif\w+|validation|acc|accuracy|determinism"
    r"|finite|valid|(?<!all_)close|equal)(?:[\W_].*)?",
    re.IGNORECASE,
)
_MAY_BE_A_CHECK = re.compile(r"(?:acc|check|result|status|verif\w+|validation)\??", re.IGNORECASE)
_NEGATED = re.compile(r"(?<![a-z])no[tn]?[\W_]", re.IGNORECASE)
#: Named like an order, so it may say whether the script checked at all: `check_correctness`.
_SWITCH = re.compile(r"(?:check|verify|do|enable|skip)[ _-](?:correctness|accuracy)", re.IGNORECASE)
_WRONG = re.compile(
    r"\W*(?:(?:fail(?:s|ed|ure)?|mismatch|differs?|wrong|incorrect|invalid|error|not ok|ng)\b"
    r"|[❌✗✘✖])",
    re.IGNORECASE,
)
#: These need no header to explain them. `error` or a cross may be about something else.
_FAILED = re.compile(r"\W*(?:fail(?:ed)?|mismatch|wrong|incorrect)(?![\w-])", re.IGNORECASE)
#: tritonbench's `non_deterministic` answer varies, but within its tolerance.
_RIGHT = re.compile(r"\W*(?:(?:ok|pass(?:ed)?|non_deterministic)\b|[✅✓✔])", re.IGNORECASE)
_NO, _YES = {"false", "no", "n"}, {"true", "yes", "y"}
#: Not `N` or `no`, which may be a layout or a mode.
_BOOLEANS = {"true": True, "false": False}
_YES_OR_NO = _BOOLEANS | dict.fromkeys("✅✓✔", True) | dict.fromkeys("❌✗✘✖", False)
#: A column that may say no with a 0. In `matches` or `allclose_diff`, that is a measurement.
_RIGHT_IF_SET = re.compile(
    r"(?:\w*[\W_])?(?<!not[\W_])(?:all_?close|correct|passed|verified|success|ok)\??", re.IGNORECASE
)
#: A column in which yes is a fault. `check_nan` and `allow_inf` are parameters.
_WRONG_IF_SET = re.compile(
    r"(?:(?:has|any|found|out|output)[\W_])?(?:nans?|inf|mismatch|failed|wrong|incorrect)"
    r"(?:[\W_](?:leak(?:s|ed)?|found|detected))?\??",
    re.IGNORECASE,
)


class Checks:
    """The correctness columns of one table.

    Where `False` may be a failed check or a parameter that is off, the cell is a row, so that
    only a change counts. So is `True`, `False`, a tick or a cross in an `unknown` column, with no
    direction. `FAIL` fails its row there too.
    """

    def __init__(self, columns: Iterable[str], unknown: Iterable[str]) -> None:
        faults = ((column, _faults_in(column[:200])) for column in columns)
        self._faults = {fold(c): (c, words) for c, words in faults if words is not None}
        # `failed` in place of one back end's time says nothing of the others.
        unknown = (c for c in unknown if not unit_of_name(c).better)
        self._unknown = {fold(c): c for c in unknown if fold(c) not in self._faults}
        self._uncertain: dict[str, Better | None] = {
            key: None if _NEGATED.search(column) else "higher"
            for key, (column, words) in self._faults.items()
            if words.isdisjoint(_BOOLEANS)
        }

    def __bool__(self) -> bool:
        return bool(self._faults or self._unknown)

    def add(self, name: str, record: TableRow, results: Results) -> None:
        for key, (column, faults) in self._faults.items():
            text = record.text(key)
            if _WRONG.match(text) or text.lower() in faults:
                results.fail(name, f"{column} is {text}")
            elif key in self._uncertain and (flag := _flag(text)) is not None:
                results.add_flag(name, column, flag, self._uncertain[key])
        for key, column in self._unknown.items():
            if _FAILED.match(text := record.text(key)):
                results.fail(name, f"{column} is {text}")
            elif (flag := _YES_OR_NO.get(text.lower())) is not None:
                results.add_flag(name, column, flag, None)

    def is_verdict(self, key: str, cell: str) -> bool:
        """Whether `add` has dealt with this cell."""
        if key in self._unknown:
            return cell.lower() in _YES_OR_NO or bool(_FAILED.match(cell))
        return key in self._faults and (
            _flag(cell) is not None or bool(_RIGHT.match(cell) or _WRONG.match(cell))
        )


def is_check(column: str, cells: Sequence[str]) -> bool:
    """Whether it certainly says if the answer was right, and so is no parameter."""
    if not (found := _CHECK.fullmatch(column[:200])):
        return False
    is_sure = not _SWITCH.fullmatch(column)
    if (found["flag"] and is_sure) or column.lower().endswith(("result", "status")):
        return True
    said = _NO | _YES if found["bare"] and is_sure else ()
    return any(each.lower() in said or _WRONG.match(each) or _RIGHT.match(each) for each in cells)


def may_be_check(column: str, cells: Sequence[str]) -> bool:
    """Whether it is a bare `acc` or `check` that holds `True` or `False`."""
    found = _MAY_BE_A_CHECK.fullmatch(column[:200])
    return bool(found) and any(_flag(each) is not None for each in cells)


def _faults_in(column: str) -> set[str] | None:
    """The cell values that mean failure in this column, or None if it is not a check."""
    if _WRONG_IF_SET.fullmatch(column):
        return _YES
    if not (check := _CHECK.fullmatch(column)):
        return None
    if _SWITCH.fullmatch(column):
        return set()
    zero = {"0", "0.0"} if _RIGHT_IF_SET.fullmatch(column) else set()
    return zero | _NO if check["flag"] or check["bare"] else zero


def _flag(cell: str) -> bool | None:
    word = cell.lower()
    return True if word in _YES else False if word in _NO else None
