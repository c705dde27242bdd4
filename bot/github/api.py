"""Requests to GitHub's REST API, with limited retries and waits.

PyGithub's own retries are off, because they repeat a POST that may already have taken effect.
"""

import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import requests
from github import Auth, Github, GithubException, RateLimitExceededException

from bot.errors import OutageError
from bot.github.workflow import Workflow, log

# The later version leaves `merge_commit_sha` out of a pull request.
API_VERSION = "2022-11-28"
TIMEOUT = 15
#: The seconds before each further try.
PAUSES = (0.5, 1.5, 4.0)
#: The seconds that one stage waits for rate limits, in all.
PATIENCE = 300.0
#: GitHub allows 80. The rest is for other jobs.
WRITES_A_MINUTE = 60


class ApiError(OutageError):
    """A request failed. `status` is None if no reply came."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status

    @property
    def uncertain(self) -> bool:
        """The request may have taken effect all the same, and another try may succeed."""
        return self.status is None or self.status >= 500


class _RateLimitedError(ApiError):
    def __init__(self, message: str, status: int, seconds: float) -> None:
        super().__init__(message, status)
        self.seconds = seconds


class Posted(NamedTuple):
    reply: Any
    #: An earlier try may land late, and so make a second copy.
    retried: bool


class Api:
    def __init__(self, workflow: Workflow, stage: str) -> None:
        self._requester = Github(
            auth=Auth.Token(workflow.token),
            base_url=workflow.api_url,
            user_agent=f"benchbot ({stage})",
            api_version=API_VERSION,
            timeout=TIMEOUT,
            retry=None,
            # Most stages write a few times, and need no pause. `_pace` holds back the others.
            seconds_between_requests=None,
            seconds_between_writes=None,
        ).requester
        self._patience = PATIENCE
        self._writes: deque[float] = deque(maxlen=WRITES_A_MINUTE)

    @property
    def graphql_url(self) -> str:
        return self._requester.graphql_url

    def get(self, path: str, **query: str | int) -> Any:
        return self._with_retries("GET", path, query, None)[1]

    def pages(self, path: str, **filters: str) -> Iterator[Any]:
        url: str | None = path
        query = {**filters, "per_page": 100}
        while url:
            headers, page = self._with_retries("GET", url, query, None)
            yield page
            links = requests.utils.parse_header_links(headers.get("link", ""))
            url, query = next((ln["url"] for ln in links if ln.get("rel") == "next"), None), {}

    def send(self, verb: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """A write that does no harm if it arrives twice."""
        return self._with_retries(verb, path, {}, body)[1]

    def post_once(self, path: str, body: Mapping[str, Any], landed: Callable[[], Any]) -> Posted:
        """A write that must not arrive twice.

        After an error that leaves open whether it arrived, `landed` looks for it before it is
        sent again. That returns what GitHub would have replied, or None.
        """
        for tries, pause in enumerate(PAUSES, 1):
            try:
                return Posted(self._within_limits("POST", path, {}, body)[1], retried=tries > 1)
            except ApiError as error:
                if not error.uncertain:
                    raise
                time.sleep(pause)
                if reply := landed():
                    return Posted(reply, retried=True)
                failure = error
        raise failure

    def _with_retries(self, *request: Any) -> tuple[dict[str, Any], Any]:
        for pause in PAUSES:
            try:
                return self._within_limits(*request)
            except ApiError as error:
                if not error.uncertain:
                    raise
            time.sleep(pause)
        return self._within_limits(*request)

    def _within_limits(self, *request: Any) -> tuple[dict[str, Any], Any]:
        while True:
            if request[0] != "GET":
                self._pace()
            try:
                return self._request(*request)
            except _RateLimitedError as limit:
                if limit.seconds > self._patience:
                    raise
                self._patience -= limit.seconds
                log(f"GitHub's rate limit is reached; waiting {limit.seconds:.0f} s")
                time.sleep(limit.seconds)

    def _pace(self) -> None:
        if len(self._writes) == WRITES_A_MINUTE:
            time.sleep(max(self._writes[0] + 60 - time.time(), 0))
        self._writes.append(time.time())

    def _request(
        self, verb: str, url: str, query: dict[str, Any], body: Mapping[str, Any] | None
    ) -> tuple[dict[str, Any], Any]:
        try:
            return self._requester.requestJsonAndCheck(verb, url, query or None, input=body)
        except GithubException as error:
            said = error.data.get("message", "") if isinstance(error.data, dict) else ""
            message = f"GitHub answered {verb} {url} with {error.status} {said}".strip()
            if (seconds := _rate_limit_wait(error)) is not None:
                raise _RateLimitedError(message, error.status, seconds) from None
            if error.status == 403:
                message += "; check the job's `permissions`"
            raise ApiError(message, error.status) from None
        except (requests.RequestException, ValueError) as error:
            raise ApiError(f"GitHub did not answer {verb} {url} ({type(error).__name__})") from None


def _rate_limit_wait(error: GithubException) -> float | None:
    """How long GitHub asks us to wait; a minute if it does not say."""
    headers = error.headers or {}
    if error.status not in (403, 429):
        return None
    if (after := str(headers.get("retry-after"))).isdecimal():
        return max(int(after), 1)
    reset = str(headers.get("x-ratelimit-reset"))
    if headers.get("x-ratelimit-remaining") == "0" and reset.isdecimal():
        return max(int(reset) - time.time(), 0) + 1
    return 60 if error.status == 429 or isinstance(error, RateLimitExceededException) else None
