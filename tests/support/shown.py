"""Holding the output that a page of the manual shows against the real one."""

import re


def shape(text):
    """Without what differs from run to run: figures, commits, links' targets and the layout."""
    text = re.sub(r"\]\([^)]*\)", "]", text)
    text = re.sub(r"\b[0-9a-f]{7,}\b|\d[\d.,e-]*(\s[µmn]?s\b)?", "#", text)
    return re.sub(r"[\s>─]+", "", text)


def assert_shown(shown, printed):
    """`…` stands for what is left out. So does the name of the page's own CPU."""
    rest = shape(printed)
    for piece in re.split("…|AMD EPYC", shown):
        assert shape(piece) in rest, f"the page shows\n{piece}\nbut the output is\n{printed}"
        rest = rest.partition(shape(piece))[2] if shape(piece) else rest
