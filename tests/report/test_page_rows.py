"""Rows that share their words in report.html's data read as they would alone."""

import json
import random
from types import SimpleNamespace

import pytest

from bot.report.context import Context
from bot.report.digest import Digest
from bot.report.page_rows import RowData, line_of, prose
from tests.report.cases import comparison, row

MACROS = SimpleNamespace(row=lambda line, _: f"{line.kind} {line.best}")


def any_row(draw, number):
    reference = draw.choice([10 ** draw.uniform(-7, 9), 80, 80, 0, -3])
    factor = draw.choice([1, 81 / 80, 0, *(draw.lognormvariate(0, s) for s in (1e-4, 0.003, 1))])
    fields = draw.choice(
        [
            *[{}] * 9,
            {"unit": "B/s", "better": "higher", "binary": True, "metric": "rate"},
            {"threshold": 0.1},
            {"quality": "error"},
            {"budgeted": True},
            {"verdict": "inconclusive", "reason": "see `<rounds>`", "suspect": number % 2},
            {"verdict": "incomparable", "better": None, "moved": number % 2},
            {"interval": (0.1, draw.random())},
            {"trend": [1, draw.random()]},
            {"place": ("mi300", "gemm", "other")},
        ]
    )
    verdict = "regressed" if factor > 1.02 else "improved" if factor < 0.98 else "unchanged"
    name = f"{draw.choice(['sgemm', 'a'])}/{number}"
    return row(
        name, reference, reference * factor, **{"interval": None, "verdict": verdict} | fields
    )


@pytest.mark.parametrize("seed", range(3))
def test_each_row_has_its_own_words(seed):
    draw = random.Random(seed)
    rows = [any_row(draw, number) for number in range(2000)]
    digest = Digest(comparison(*rows), Context())
    batches = json.loads(f"[{''.join(RowData(digest, MACROS).pieces(rows))}]")
    stencils, wordings, entries = (
        [each for batch in batches for each in batch[part]]
        for part in ("stencils", "wordings", "rows")
    )
    assert len(wordings) < 0.9 * len(rows)
    for each, (number, name, place, values, _) in zip(rows, entries, strict=True):
        line, (stencil, *words, _) = line_of(each, digest), wordings[number]
        assert (name, place, values) == (line.name, line.place, line.values)
        assert stencils[stencil] == MACROS.row(line, "")
        assert words == [line.kind, line.metric, line.asides, prose(line.outcome), line.trend]
