"""Which `BENCHMARK_FILTER` the next launches of one variant get."""

from collections.abc import Collection, Sequence

from bot.filters import as_posix, case_filter, without_variant
from bot.measure.launch import Launch, LaunchSpec


class CaseFilters:
    def __init__(self, spec: LaunchSpec) -> None:
        self._has_user_filter = spec.wanted is not None
        self._obeyed = spec.benchmark.narrow
        posix = as_posix(spec.wanted.pattern) if spec.wanted else None
        #: For all that the user wants: their own filter, or the cases that it was seen to match.
        self._asked = posix and without_variant(posix, spec.variant.label)
        self._learnt = False
        #: For the cases that are still open, once others are decided.
        self.narrowed: str | None = None

    @property
    def next(self) -> str | None:
        return (self.narrowed or self._asked) if self._obeyed else None

    def was_misread(self, launches: Sequence[Launch]) -> bool:
        """Nothing on either side: the command does not read the filter as it was meant."""
        if not self.next or any(each.printed for each in launches):
            return False
        self._obeyed = not (self.narrowed or self._learnt)
        self.narrowed = self._asked = None
        return True

    def learn(self, launches: Sequence[Launch]) -> None:
        """Where the command cannot be given the user's filter, it is given the cases' names."""
        if self._has_user_filter and not (self._asked or self._learnt):
            self._learnt = True
            self._asked = case_filter({r.case or r.name for each in launches for r in each.rows})

    def narrow(self, open_cases: set[str], every_case: Collection[str]) -> None:
        some_decided = self._has_user_filter or not open_cases.issuperset(every_case)
        self.narrowed = case_filter(open_cases) if some_decided and self._obeyed else None
