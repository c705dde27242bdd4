"""A commit's statuses on GitHub: reading its records, adding some, and showing where it stands.

Each suite has the status `benchbot/SUITE`, and `benchbot` is the worst of those.
"""

from collections.abc import Sequence
from dataclasses import replace

from bot.github.ledger import Ledger
from bot.github.payloads import PostedStatus
from bot.github.records import Record, pack, unpack
from bot.github.repository import RepositoryApi, parsed
from bot.github.standing import Status

CONTEXT = "benchbot"
#: With more suites than this, only red ones get a status, up to this many. Each costs two writes
#: a run, and GitHub allows 500 an hour.
MOST_SUITES = 20
LAPSED = "No longer asked for"


class CommitStatuses:
    def __init__(self, github: RepositoryApi, sha: str) -> None:
        self.sha = sha
        self._github = github
        #: benchbot's statuses as last read. None until then.
        self._fetched: list[PostedStatus] | None = None
        self._posted: list[PostedStatus] = []

    def refresh(self) -> None:
        pages = self._github.api.pages(f"{self._github.url}/commits/{self.sha}/statuses")
        ours = (
            e for page in pages for e in page if e["context"].partition("/")[0].lower() == CONTEXT
        )
        self._fetched = [parsed(PostedStatus, each) for each in ours]

    def ledger(self, adding: Sequence[Record] = ()) -> Ledger:
        """The commit's records as last read, once `adding` is added."""
        ledger = Ledger(list(unpack((each.target_url, each.created_at) for each in self._log())))
        new = list(filter(ledger.needs, adding))
        return Ledger([*ledger.records, *new]) if new else ledger

    def shown(self) -> dict[str, Status]:
        """The latest statuses, by suite in lower case. `benchbot` itself has the empty name."""
        return {
            each.context.partition("/")[2].lower(): Status(
                each.state, each.description, each.target_url.partition("#")[0]
            )
            for each in self._log()
        }

    def write(self, records: Sequence[Record] = ()) -> bool:
        """Add the records, and correct each status that is wrong. False if nothing was to do."""
        count, shown = len(self._posted), self.shown()
        new = list(filter(self.ledger().needs, records))
        ledger = self.ledger(new)
        if not (overall := ledger.overall):
            return False
        if new:
            # The stage can die between any two requests. That must never leave `benchbot` green.
            *first, last = pack(new)
            for fragment in first:
                state = overall.state if overall.red else "pending"
                self._post("", replace(overall, state=state), fragment)
            self._post("", overall, last)
        elif shown.get("") != overall:
            self._post("", overall)
        for suite, status in _suite_statuses(ledger, overall, shown).items():
            if shown.get(suite.lower()) != status:
                self._post(suite, status)
        return len(self._posted) > count

    def _log(self) -> list[PostedStatus]:
        """Oldest first. GitHub may not show a write at once, and may list a status on two pages."""
        if self._fetched is None:
            self.refresh()
        by_id = {status.id: status for status in (*self._posted, *(self._fetched or ()))}
        return [by_id[number] for number in sorted(by_id)]

    def _post(self, suite: str, status: Status, fragment: str = "") -> None:
        body = {
            "context": f"{CONTEXT}/{suite}" if suite else CONTEXT,
            "state": status.state,
            "description": status.description,
            "target_url": status.url + fragment,
        }
        reply = self._github.api.send("POST", f"{self._github.url}/statuses/{self.sha}", body)
        self._posted.append(parsed(PostedStatus, reply))


def _suite_statuses(ledger: Ledger, overall: Status, shown: dict[str, Status]) -> dict[str, Status]:
    """GitHub cannot delete a status, so any that was ever posted must be kept up to date."""
    suites = ledger.suites
    red = [suite for suite, status in suites.items() if status.red]
    chosen = suites if len(suites) <= MOST_SUITES else red[:MOST_SUITES]
    wanted = {s: status for s, status in suites.items() if s in chosen or s.lower() in shown}
    standing = {suite.lower() for suite in suites}
    for suite in sorted(ledger.ever_named):
        status = shown.get(suite.lower())
        if status and suite.lower() not in standing and status.description != LAPSED:
            wanted[suite] = Status("success", LAPSED, overall.url)
    return wanted
