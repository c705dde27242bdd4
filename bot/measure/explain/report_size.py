"""How many kernels a job hands to the report. A result that is too large would be lost whole."""

from collections.abc import Iterable
from itertools import accumulate, islice

from bot.job import Job

#: For one list of kernels.
MOST_KERNELS = 5000
#: For all lists of one kind in a report. Template names run to thousands of characters.
MOST_TEXT = 8 << 20
_LEAST_KERNELS = 10
#: What an entry's figures take as JSON.
_FIGURES = 500


def fitting(sizes: Iterable[int], job: Job, suite: str, lists: int) -> int:
    """How many of a list's first entries there is room for, in a job with so many `lists`."""
    jobs = len(job.config.runners_of(suite)) * job.config.suites[suite].shards
    totals = accumulate(size + _FIGURES for size in islice(sizes, MOST_KERNELS))
    return max(sum(total <= MOST_TEXT // (jobs * lists) for total in totals), _LEAST_KERNELS)
