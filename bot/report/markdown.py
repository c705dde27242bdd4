"""Escapes user text for GitHub, so that it can't add HTML, mentions or links, or break a table."""

import html
import re
from itertools import count
from urllib.parse import quote

from bot.text import block, inline

_BACKTICKS = re.compile("`+")
# cmark-gfm stops counting the backticks of a long run, which could then close any span or fence.
_TOO_MANY_BACKTICKS = re.compile("(?<=`{20})`+")
_MEANINGFUL = re.compile(
    r"""[^\w ,.;:'"/%+()=×·→±−–…°-]
    | :(?![ ])                      # a URL's scheme, or an emoji
    | (?<![^\W_])_ | _(?![^\W_])    # emphasis
    | www\. | gh-\d | (?<![.\w])[0-9a-f]{7,}\b   # what GitHub links by itself
    """,
    re.VERBOSE | re.IGNORECASE,
)
_WORD = re.compile(r"(?:`(?P<quoted>[^`]+)`|(?P<word>\S+?))(?P<stop>[.,;:]?)(?!\S)")


def code(text: str, *, in_table: bool = False) -> str:
    """A code span, in which GitHub links nothing and notifies nobody."""
    text = inline(text)
    if in_table:
        text = text.replace("|", r"\|")
    if "`" not in text:
        return f"`{text or ' '}`"
    text = _TOO_MANY_BACKTICKS.sub("", text)
    taken = set(map(len, _BACKTICKS.findall(text)))
    ticks = "`" * next(length for length in count(1) if length not in taken)
    return f"{ticks} {text} {ticks}"


def prose(text: str, *, in_table: bool = False) -> str:
    """Plain words as they are, and any other word as code. Not for the start of a line."""

    def harmless(match: re.Match[str]) -> str:
        word = match["quoted"] or match["word"]
        needs_code = match["quoted"] or _MEANINGFUL.search(word)
        return code(word, in_table=in_table) + match["stop"] if needs_code else match[0]

    return _WORD.sub(harmless, inline(text)) if _MEANINGFUL.search(text) else text


def code_tag(text: str) -> str:
    """Code on a line of HTML, such as a `<summary>`, where Markdown is not read."""
    return f"<code>{html.escape(inline(text))}</code>"


def fence(text: str) -> str:
    """A code block. It must start a line, outside any list or quotation."""
    text = _TOO_MANY_BACKTICKS.sub("", block(text)).strip("\n")
    ticks = "`" * max([3, *(len(run) + 1 for run in _BACKTICKS.findall(text))])
    return f"{ticks}\n{text}\n{ticks}"


def web_address(url: str | None) -> str:
    """A URL that is safe as a link's target, in Markdown and HTML; empty if it is not the web's."""
    if not url or not url.startswith(("https://", "http://")):
        return ""
    return quote(url, safe=":/?#=&%+,;~", errors="replace")
