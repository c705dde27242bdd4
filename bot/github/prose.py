"""The lines of a comment or description that can hold a command or a trailer."""

import re

from markdown_it import MarkdownIt

_SHOWN_OR_HIDDEN = re.compile(
    r"(?P<span>(?<!`)(?P<ticks>`+)(?!`)(?:(?!\n\s*\n).)+?(?<!`)(?P=ticks)(?!`))"
    r"|<!--.*?(?:-->|\Z)"
    r"|^ {0,3}<(?P<tag>pre|code|blockquote)\b.*?(?:</(?P=tag)>|\Z)",
    re.DOTALL | re.IGNORECASE | re.MULTILINE,
)


def plain_lines(markdown: str) -> list[str]:
    """Without code blocks, quotes and HTML comments."""
    lines = re.split(r"\r\n?|\n", markdown.removeprefix("\ufeff"))
    for token in MarkdownIt().disable("inline").parse("\n".join(lines)):
        if token.type in ("fence", "code_block") and token.map:
            start, end = token.map
            lines[start:end] = [""] * (end - start)
    text = _SHOWN_OR_HIDDEN.sub(_visible, "\n".join(lines))
    return [line.strip() for line in text.split("\n") if not line.lstrip().startswith(">")]


def _visible(match: re.Match[str]) -> str:
    """A code span stays, on one line so that nothing in it starts a line."""
    return (match["span"] or "").replace("\n", " ")
