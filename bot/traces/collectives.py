"""GPUs that work together: a collective kernel runs until the last of them has arrived."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bot.traces.events import COPY, Events

#: NCCL's and RCCL's kernels, and the all-reduce of vLLM, SGLang, AITER and PyTorch.
#: A send and its receive join stages of a pipeline, which do different work.
_COLLECTIVE = re.compile(
    r"(?!.*SendRecv).*([nr]ccl\w*Kernel|mscclKernel|cross_device_reduce|all_?reduce)", re.IGNORECASE
)
#: GPUs work together if the times from one collective's end to the next differ by less than this.
_IN_STEP = 0.25


class _Member(NamedTuple):
    """One GPU's events in the order of their start, and the places of the collectives in them."""

    events: Events
    meetings: NDArray[np.intp]
    #: The number of the file that it is from.
    file: int

    @property
    def ends(self) -> NDArray[np.float64]:
        return self.events.start[self.meetings] + self.events.duration[self.meetings]

    def out_of_step(self, team: Sequence["_Member"]) -> float:
        """How much the times between its collectives differ from the team's, as a share."""
        # Two files of one rank are of different times, as with a schedule that repeats.
        ranks = {each.events.rank for each in team if each.file != self.file} - {None}
        if self.events.rank in ranks or self.meetings.size != team[0].meetings.size:
            return math.inf
        ours, theirs = np.diff(self.ends), np.diff(team[0].ends)
        return float(abs(ours - theirs).sum() / ours.sum()) if ours.sum() > 0 else math.inf


def on_critical_path(files: Iterable[Events]) -> Iterator[Events]:
    """One timeline for each process, and one for each team of GPUs that share collectives.

    GPUs work at the same time, so adding theirs up would make more of them look slower.
    Up to each collective, a team has the events of the GPU that the others waited for.
    Otherwise a delay on one GPU would show as a slower collective on all the others.
    """
    teams: list[list[_Member]] = []
    for number, file in enumerate(files):
        collective = [n for n, name in enumerate(file.names) if _COLLECTIVE.match(name)]
        in_team = np.isin(file.gpu, file.gpu[np.isin(file.kernel, collective)])
        if not in_team.all():
            yield _part(file, np.flatnonzero(~in_team))
        for gpu in np.unique(file.gpu[in_team]):
            own = np.flatnonzero(file.gpu == gpu)
            events = _part(file, own[file.start[own].argsort(kind="stable")])
            member = _Member(events, np.flatnonzero(np.isin(events.kernel, collective)), number)
            team = min(teams, key=member.out_of_step, default=None)
            if team and member.out_of_step(team) < _IN_STEP:
                team.append(member)
            else:
                teams.append([member])
    yield from map(_of_the_last, teams)


def _of_the_last(team: Sequence[_Member]) -> Events:
    """The GPU that arrives last has the shortest call. All calls end at once, on any clock."""
    last = np.argmin([events.duration[meetings] for events, meetings, _ in team], axis=0)
    tails = [(each.events.start + each.events.duration).max() - each.ends[-1] for each in team]
    last = np.append(last, np.argmax(tails))
    names: dict[str, int] = {}
    lengths = np.zeros(last.size)
    parts = []
    for number, member in enumerate(team):
        events, meetings, _ = member
        begins = np.append(events.start[0], member.ends)
        lengths[1:] += np.diff(begins) * (last[:-1] == number)
        stretch = meetings.searchsorted(np.arange(events.start.size))
        kept = last[stretch] == number
        renamed = np.array([*(names.setdefault(each, len(names)) for each in events.names), COPY])
        stretch, own = stretch[kept], _part(events, np.flatnonzero(kept))
        parts.append((renamed[own.kernel], stretch, own.start - begins[stretch], own.duration))
    kernel, stretch, start, duration = map(np.concatenate, zip(*parts, strict=True))
    start += lengths.cumsum()[stretch]
    return Events(list(names), kernel, np.zeros_like(kernel), start, duration)


def _part(events: Events, places: NDArray[np.intp]) -> Events:
    names, kernel, gpu, start, duration, rank = events
    return Events(names, kernel[places], gpu[places], start[places], duration[places], rank)
