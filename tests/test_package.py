"""Rules for the package that no linter holds."""

import re
from collections import Counter

from tests.support.project import ROOT


def test_no_class_name_has_two_meanings():
    sources = (path.read_text(encoding="utf-8") for path in ROOT.glob("bot/**/*.py"))
    names = Counter(name for text in sources for name in re.findall(r"^class (\w+)", text, re.M))
    assert [name for name, count in names.items() if count > 1] == []
