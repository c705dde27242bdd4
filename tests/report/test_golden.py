"""Whole reports. After a change that you meant, rewrite them with UPDATE_GOLDEN=1."""

import os
from pathlib import Path

import click
import pytest

from bot.report.comment import render_comment
from tests.report.cases import CASES
from tests.report.rendering import printed

GOLDEN = Path(__file__).with_name("golden")
VIEWS = {"md": render_comment, "txt": lambda *report: click.unstyle(printed(*report))}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("case", CASES)
def test_report_is_as_approved(case, view):
    context, comparison = CASES[case]()
    text, path = VIEWS[view](comparison, context), GOLDEN / f"{case}.{view}"
    if os.environ.get("UPDATE_GOLDEN"):
        path.write_text(text, encoding="utf-8")
    assert text == path.read_text(encoding="utf-8")
