"""A commit's statuses on GitHub: reading its records, adding some, and showing where it stands.

Each suite has the status `benchbot/SUITE`, and `benchbot` is the worst of those.
"""

from collections.abc import Sequence

from bot.github.payloads import PostedStatus
from bot.github.records import Record, run_of
from bot.github.released_statuses import released_record
from bot.github.repository import RepositoryApi, parsed
from bot.github.standing import Standing, Status, as_description

CONTEXT = "benchbot"


class CommitStatuses:
    def __init__(self, github: RepositoryApi, sha: str) -> None:
        self.sha = sha
        self._github = github
        #: benchbot's statuses as last read, oldest first. None until then.
        self._fetched: list[PostedStatus] | None = None
        self._posted: list[PostedStatus] = []

    def refresh(self) -> None:
        pages = self._github.api.pages(f"{self._github.url}/commits/{self.sha}/statuses")
        ours = (e for page in pages for e in page if e["context"].partition("/")[0] == CONTEXT)
        # A status that arrives between two pages moves another one to the second page too.
        by_id = {status.id: status for status in (parsed(PostedStatus, each) for each in ours)}
        self._fetched = list(by_id.values())[::-1]

    def standing(self, adding: Sequence[Record] = ()) -> Standing:
        """Where the commit stands as last read, once `adding` is added."""
        records = self._records()
        return Standing([*records, *filter(Standing(records).needs, adding)])

    def write(self, records: Sequence[Record] = ()) -> bool:
        """Add the records, and correct each status that is wrong. False if nothing was to do."""
        count, before = len(self._posted), self.standing()
        new = [record for record in records if before.needs(record)]
        after = self.standing(new)
        overall = after.overall
        # The stage can die between any two requests. That must never leave `benchbot` green.
        shown = self._latest("")
        if (
            overall
            and shown
            and shown.state == "success"
            and overall.state != "success"
            and any(r.suite for r in new)
        ):
            self._show("", overall)
        for record in sorted(new, key=lambda each: (not each.suite, not each.blockers)):
            status = after.suites.get(record.suite) if record.suite else overall
            # A record's status has the true state, and its own words until they are corrected.
            state = status.state if status else "pending"
            self._post(record.suite, Status(state, as_description(record.text), record.link))
        for suite, status in after.suites.items():
            self._show(suite, status)
        if overall:
            self._show("", overall)
        return len(self._posted) > count

    def _log(self) -> list[PostedStatus]:
        if self._fetched is None:
            self.refresh()
        fetched = self._fetched or []
        known = {status.id for status in fetched}
        # GitHub may not show a write at once.
        return fetched + [status for status in self._posted if status.id not in known]

    def _records(self) -> list[Record]:
        log = self._log()
        records = {
            s.id: Record.read(_suite_of(s), s.target_url, s.description, s.created_at) for s in log
        }
        # A status without a record repeats one, unless its run left none at all.
        runs = {record.run for record in records.values() if record}
        plain = (s for s in log if not records[s.id] and run_of(s.target_url) not in runs)
        for suite, status in {_suite_of(each): each for each in plain}.items():
            records[status.id] = released_record(suite, status)
        return list(filter(None, records.values()))

    def _latest(self, suite: str) -> Status | None:
        for status in reversed(self._log()):
            if _suite_of(status) == suite:
                return Status(status.state, status.description, status.target_url.partition("#")[0])
        return None

    def _show(self, suite: str, status: Status) -> None:
        if self._latest(suite) != status:
            self._post(suite, status)

    def _post(self, suite: str, status: Status) -> None:
        body = {
            "context": f"{CONTEXT}/{suite}" if suite else CONTEXT,
            "state": status.state,
            "description": status.description,
            **({"target_url": status.url} if status.url else {}),
        }
        reply = self._github.api.send("POST", f"{self._github.url}/statuses/{self.sha}", body)
        self._posted.append(parsed(PostedStatus, reply))


def _suite_of(status: PostedStatus) -> str:
    return status.context.partition("/")[2]
