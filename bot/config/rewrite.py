"""Changing budgets' limits in a config's own text, so that comments and layout stay."""

from collections.abc import Iterator, Mapping

import yaml
from yaml.reader import Reader

from bot.config.budget import Budget
from bot.config.fields import key_of
from bot.config.load import parse_config
from bot.errors import InputError


def rewrite_budgets(data: bytes, source: str, fitted: Mapping[int, Budget]) -> bytes:
    """`fitted` holds the new budgets by their place in the list."""
    config = parse_config(data, source)
    encoding = Reader(data).encoding or "utf-8"
    text = data.decode(encoding)
    entries = _value_of(yaml.compose(text, yaml.SafeLoader), "budgets")
    edits = {
        edit
        for number, entry in enumerate(entries.value if entries else ())
        if number in fitted
        for edit in _edits(text, entry, fitted[number])
    }
    for start, end, limit in sorted(edits, reverse=True):
        text = text[:start] + limit + text[end:]
    rewritten = text.encode(encoding)
    wanted = [fitted.get(number, budget) for number, budget in enumerate(config.budgets)]
    if parse_config(rewritten, source) != config.model_copy(update={"budgets": wanted}):
        raise InputError(
            f"{source} is unchanged: a limit to update is shared through a YAML anchor, or "
            "spread over lines; write each limit out in its own budget"
        )
    return rewritten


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
