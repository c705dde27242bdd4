"""All records of a commit, and the statuses that follow from them.

GitHub shows a commit's statuses on every pull request that has it as its head. So a status is the
worst result among those pull requests and the default branch's own run.
"""

from collections.abc import Sequence
from functools import cached_property

from bot.github.records import Ended, Left, Owed, Queued, Record, Result, Subject
from bot.github.standing import Standing, Status, summed_up


class Ledger:
    def __init__(self, records: Sequence[Record] = ()) -> None:
        self.records = list(records)
        self._subjects = {record.subject.pull: record.subject for record in records}
        self._owed: dict[int, Owed] = {}
        self._left: set[int] = set()
        # A slow job can record an earlier state of the pull request after a later one.
        dated = [record for record in records if isinstance(record, Owed | Left)]
        for record in sorted(dated, key=_age):
            pull = record.subject.pull
            if isinstance(record, Owed):
                self._owed[pull], self._subjects[pull] = record, record.subject
                self._left.discard(pull)
            else:
                self._left.add(pull)

    def of(self, subject: Subject) -> Standing:
        owed = self._owed.get(subject.pull)
        own = [
            record for record in self.records if record.subject in (subject, Subject(subject.pull))
        ]
        return Standing(own, owed if owed and owed.subject == subject else None)

    def of_pull(self, pull: int) -> Standing:
        """Its standing against the base branch that was recorded last."""
        return self.of(self._subjects.get(pull, Subject(pull)))

    def under_way(self, pull: int) -> list[Queued]:
        """The pull request's unfinished runs, against any base branch."""
        subjects = dict.fromkeys(r.subject for r in self.records if r.subject.pull == pull)
        return [queued for subject in subjects for queued in self.of(subject).under_way]

    def needless(self, pull: int) -> list[Queued]:
        """The runs under way that are for another base, or that nothing asks for any more."""
        if (owed := self._owed.get(pull)) is None:
            return []
        standing = self.of(owed.subject)
        return [
            queued
            for queued in self.under_way(pull)
            if queued.subject != owed.subject or standing.is_needless(queued.run)
        ]

    @property
    def open_pulls(self) -> list[int]:
        return [pull for pull in self._subjects if pull and pull not in self._left]

    @cached_property
    def _shown(self) -> dict[str, Standing]:
        """Closed pull requests count only while no open one has this commit."""
        pulls = self.open_pulls or sorted(self._left)
        return {f"#{pull}" if pull else "On the branch": self.of_pull(pull) for pull in (0, *pulls)}

    @property
    def overall(self) -> Status | None:
        """The status `benchbot`."""
        each = {name: status for name, one in self._shown.items() if (status := one.overall)}
        return next(iter(each.values())) if len(each) == 1 else summed_up(each, "gates")

    @property
    def suites(self) -> dict[str, Status]:
        """The worst first. To GitHub, names that differ only in letter case are one."""
        statuses = [pair for standing in self._shown.values() for pair in standing.suites.items()]
        worst: dict[str, tuple[str, Status]] = {}
        for name, status in sorted(statuses, key=lambda pair: pair[1].severity, reverse=True):
            worst.setdefault(name.lower(), (name, status))
        return dict(worst.values())

    @property
    def ever_named(self) -> set[str]:
        work = [each for r in self.records if isinstance(r, Owed | Queued) for each in r.work]
        work += [record.work for record in self.records if isinstance(record, Result)]
        return {each.suite for each in work}

    def needs(self, record: Record) -> bool:
        """Whether adding the record can make a difference."""
        pull = record.subject.pull
        match record:
            case Owed():
                now = self._owed.get(pull)
                if now is None or pull in self._left or _debt(record) != _debt(now):
                    return True
                return (record.ahead and record.as_of > now.as_of) or self.of_pull(pull).has_loss
            case Left():
                return pull in self.open_pulls
            case Ended():
                run = self.of(record.subject).runs.get(record.run)
                return run is None or run.ended != record
            case Result():
                results = (each for each in self.records if isinstance(each, Result))
                return _name(record) not in map(_name, results)
        return record not in self.records


def _age(record: Owed | Left) -> tuple[int, bool]:
    return record.as_of, not (isinstance(record, Owed) and record.state == "unknown")


def _debt(owed: Owed) -> object:
    return owed.subject, owed.work, owed.missing, owed.state, owed.text, owed.approved


def _name(result: Result) -> object:
    return result.subject, result.work, result.measured, result.blockers, result.planned
