"""The line of `rows:` that lets a deliberate loss pass, or makes a row comparable."""

import json
import re
from collections.abc import Sequence
from itertools import takewhile

from bot.compare.result import ComparedRow
from bot.config.rows import RowRule
from bot.report.headline import Tally
from bot.results import RowKey

Rule = dict[str, object]


def mend(tally: Tally, kind: str) -> tuple[str, str]:
    """Returns the sentence that introduces the rule, and the rule as YAML, with user text."""
    row = tally.cases[kind][0].row
    place: Rule = {"suite": row.key.suite, "benchmark": row.key.benchmark}
    rule: Rule
    if kind == "moved":
        lead = "Say whether `lower` or `higher` is better, by adding"
        rule = {"row": row.key.name, "metric": row.key.metric, "better": "lower"}
    elif kind == "incomparable":
        lead, rule = "To let it pass unchecked, add", {"fail-on": []}
    else:
        lead, rule = _mend_missing(tally, row)
    pairs = (
        f"{k}: {json.dumps(v, ensure_ascii=False)}" for k, v in (place | rule).items() if v != ""
    )
    return f"{lead} to `rows:`", f"- {{{', '.join(pairs)}}}"


def _mend_missing(tally: Tally, row: ComparedRow) -> tuple[str, Rule]:
    """One rule that covers every missing row of this row's benchmark."""
    own = [each for each in tally.comparison.rows if each.key.place == row.key.place]
    # Rows pair only within a variant, whatever they are renamed to.
    variants = {each.variant for each in own if each.verdict == "missing"}
    alike = [each for each in own if each.variant in variants]
    lost, new = (_names([r for r in alike if r.verdict == v]) for v in ("missing", "new"))
    others = set(_names(own)).difference(lost, new)
    if rename := _renaming(lost, new, others):
        return "If it was renamed, add", rename
    lead = "If it was removed on purpose, add"
    if new:
        lead = f"Pair each renamed row by a `rename` rule. {lead}"
    # The widest rule that ignores no row which is still measured.
    gone = [each.key for each in alike if each.verdict == "missing"]
    kept = [each.key for each in own if each.verdict != "missing"]
    name, metric = gone[0].name, gone[0].metric
    for rule in {}, {"row": name}, {"metric": metric}, {"row": name, "metric": metric}:
        if tally.comparison.narrowed and "row" not in rule:
            continue  # it would also ignore the rows that this run left out
        if all(_is_in(rule, key) for key in gone) and not any(_is_in(rule, key) for key in kept):
            return lead, {**rule, "ignore": True}
    gate = tally.comparison.gates.get(row.key.suite, [])
    return lead, {"fail-on": [kind for kind in gate if kind != "missing"]}


def _is_in(rule: dict[str, str], key: RowKey) -> bool:
    return rule.get("row", key.name) == key.name and rule.get("metric", key.metric) == key.metric


def _names(rows: Sequence[ComparedRow]) -> list[str]:
    return list(dict.fromkeys(each.key.name for each in rows))


def _renaming(lost: Sequence[str], new: Sequence[str], others: set[str]) -> Rule | None:
    """One rule that gives the lost rows the new ones' names, and touches no other."""
    if len(lost) != len(new):
        return None
    if len(lost) == 1:
        return {"row": lost[0], "rename": new[0]}
    words = [re.findall(r"[^\W_]+|.", name, re.DOTALL) for name in (lost[0], new[0])]
    start = _alike(*words)
    end = _alike(*(each[start:][::-1] for each in words))
    before, after = (f"*{''.join(each[start : len(each) - end])}*" for each in words)
    rule = RowRule(row=before, rename=after)
    renamed = {rule.new_name(name) for name in lost if rule.selects_name(name)}
    fits = renamed == set(new) and not any(map(rule.selects_name, (*others, *new)))
    return {"row": before, "rename": after} if fits else None


def _alike(one: Sequence[str], other: Sequence[str]) -> int:
    """How many words they have in common at their start."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False)))
