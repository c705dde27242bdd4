"""What a reader gets: the comment through GitHub's own Markdown parser, and the terminal's text."""

import contextlib
import io
from html.parser import HTMLParser

import cmarkgfm
from cmarkgfm.cmark import Options

from bot.report.digest import Digest
from bot.report.terminal import print_digest


def to_html(markdown):
    return cmarkgfm.github_flavored_markdown_to_html(markdown, Options.CMARK_OPT_UNSAFE)


class Page(HTMLParser):
    """The tags of some HTML, its text outside code, and each piece of code."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.code, self._depth = [], "", [], 0
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag == "code":
            self._depth += 1
            self.code.append("")

    def handle_endtag(self, tag):
        self._depth -= tag == "code"

    def handle_comment(self, data):
        self.tags.append("!--")

    def handle_data(self, data):
        if self._depth:
            self.code[-1] += data
        else:
            self.text += data


def printed(comparison, context):
    with contextlib.redirect_stdout(Terminal()) as terminal:
        print_digest(Digest(comparison, context))
    return terminal.getvalue()


class Terminal(io.StringIO):
    """click strips escapes from what goes to a pipe, which would hide foreign ones."""

    def isatty(self):
        return True
