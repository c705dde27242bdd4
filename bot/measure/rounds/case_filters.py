"""Which `BENCHMARK_FILTER` the next launches of one variant get.

A tool knows its own names for its cases, and not those of the rows. So a filter is made of cases
that the tool has printed, and the user's `--filter` is applied to the rows that come back.
"""

from collections.abc import Collection, Mapping, Sequence

from bot.filters import case_filter, only_name
from bot.measure.rounds.launch import Launch, LaunchSpec
from bot.results import SideName
from bot.stats.narrowing import is_plain_loss


class CaseFilters:
    def __init__(self, spec: LaunchSpec) -> None:
        self._obeyed, self._settings = spec.benchmark.narrow, spec.settings
        self._unlearnt = spec.wanted is not None
        name = only_name(spec.wanted.pattern) if spec.wanted else None
        #: A one-row filter is tried at once, so that reproducing a plain loss costs no whole
        #: launch. Any other run starts whole, so that its narrowed launches can be checked.
        self._asked = name and case_filter([name.removesuffix(f" [{spec.variant.label}]")])
        #: Selects the undecided cases, once some are decided.
        self.narrowed: str | None = None
        self._has_user_filter = self._unlearnt

    @property
    def next(self) -> str | None:
        return (self.narrowed or self._asked) if self._obeyed else None

    def needs_repeat(self, launches: Mapping[SideName, Launch]) -> bool:
        """Whether the round must be repeated without its filter.

        The tool may have misread it. And a row that was only run alone may be slow after others.
        """
        if not self.next:
            return False
        if self._unlearnt:
            if self._show_a_loss(launches):
                return False
            self._asked = None
        elif any(each.printed for each in launches.values()):
            return False
        else:
            self.give_up()
        return True

    def _show_a_loss(self, launches: Mapping[SideName, Launch]) -> bool:
        base, head = (launches[side].rows if side in launches else [] for side in ("base", "head"))
        old = {(row.name, row.metric): row.value for row in base}
        return any(
            is_plain_loss(old[key], row.value, row.better, self._settings(*key).threshold)
            for row in head
            if (key := (row.name, row.metric)) in old
        )

    def give_up(self) -> None:
        """From now on every launch is whole."""
        self._obeyed, self.narrowed = False, None

    def learn(self, launches: Sequence[Launch]) -> None:
        """After the first round, a one-row filter stays only if nothing failed under it."""
        # A case that failed may have no name that the tool's filter knows.
        if self._unlearnt and any(each.failures for each in launches):
            self._asked = None
        self._unlearnt = False

    def narrow(self, open_cases: set[str], every_case: Collection[str]) -> None:
        some_decided = self._has_user_filter or not open_cases.issuperset(every_case)
        self.narrowed = case_filter(open_cases) if some_decided and self._obeyed else None
