"""Which `BENCHMARK_FILTER` the next launches of one variant get.

A tool knows its own names for its cases, and not those of the rows. So a filter is made of cases
that the tool has printed, and the user's `--filter` is applied to the rows that come back.
"""

from collections.abc import Collection, Sequence

from bot.filters import case_filter, only_name
from bot.measure.rounds.launch import Launch, LaunchSpec


class CaseFilters:
    def __init__(self, spec: LaunchSpec) -> None:
        self._obeyed = spec.benchmark.narrow
        self._unlearnt = spec.wanted is not None
        name = only_name(spec.wanted.pattern) if spec.wanted else None
        #: Selects every case the user wants. A one-row filter is tried at once, since the launch
        #: itself shows whether that row came.
        self._asked = name and case_filter([name.removesuffix(f" [{spec.variant.label}]")])
        #: Selects the undecided cases, once some are decided.
        self.narrowed: str | None = None
        self._has_user_filter = self._unlearnt

    @property
    def next(self) -> str | None:
        return (self.narrowed or self._asked) if self._obeyed else None

    def was_misread(self, launches: Sequence[Launch]) -> bool:
        """Whether the tool misread the filter. The round must then be repeated without it."""
        if not self.next:
            return False
        if self._unlearnt:
            if all(each.rows for each in launches):
                return False
            self._asked = None
        elif any(each.printed for each in launches):
            return False
        else:
            self.give_up()
        return True

    def give_up(self) -> None:
        """From now on every launch is whole."""
        self._obeyed, self.narrowed = False, None

    def learn(self, launches: Sequence[Launch]) -> None:
        """From the first round, which cases give the rows that the user wants."""
        if self._unlearnt:
            self._unlearnt = False
            # A case that failed may have no name that the tool's filter knows.
            cases = {row.case or row.name for each in launches for row in each.rows}
            self._asked = None if any(e.failures for e in launches) else case_filter(cases)

    def narrow(self, open_cases: set[str], every_case: Collection[str]) -> None:
        some_decided = self._has_user_filter or not open_cases.issuperset(every_case)
        self.narrowed = case_filter(open_cases) if some_decided and self._obeyed else None
