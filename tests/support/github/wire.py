"""Requests that go straight to the loopback GitHub's logic, and can go wrong on the way."""

from contextlib import contextmanager
from urllib.parse import parse_qsl, urlsplit

from bot.github.api import ApiError
from tests.support.github.endpoints import Request, answer


class Died(BaseException):
    pass


class Wire:
    """Takes the place of HTTP between the bot and the loopback GitHub's logic."""

    def __init__(self, hub):
        self.hub = hub
        self.kind, self.at, self.struck, self.overtake = None, 0, [], None

    @contextmanager
    def mishap(self, mishap, overtake):
        outer = vars(self).copy()
        self.kind, self.at = mishap or (None, 0)
        self.struck, self.overtake = [], overtake
        try:
            yield self.struck
        finally:
            vars(self).update(outer)

    def request(self, verb, url, query, body):
        self.at -= 1
        if self.at == -1 and self.kind == "is overtaken":
            self.overtake()
        elif self.at < 0 and self.kind in ("dies", "gets errors"):
            self.struck.append(url)
            raise Died if self.kind == "dies" else ApiError("Server Error", 502)
        query = dict(parse_qsl(urlsplit(url).query)) | query
        request = Request(verb, urlsplit(url).path, query, body, "")
        _, status, reply = answer(self.hub, request)
        if self.at == -1 and self.kind == "loses a reply":
            status = 502
        if status >= 400:
            raise ApiError(f"GitHub answered {verb} {url} with {status}", status)
        return {name.lower(): value for name, value in request.headers.items()}, reply
