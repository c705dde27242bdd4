"""The sentences about a trace: did the time go into kernels, copies or idle time?"""

import math
from collections.abc import Iterator

from bot.report.kernel_tables import KernelTables
from bot.report.why.kernels import KernelCode
from bot.report.why.shares import share_text
from bot.report.why.words import Quoted, Words
from bot.text import counted
from bot.trace_results import Profile, Timelines, TracedKernel
from bot.traces.split import Split, split_loss
from bot.units import format_values

#: The second kernel of a trace is named if it has this share of the lost time.
_RUNNER_UP = 0.2
#: Overlap is mentioned if it changes the loss in copies by this share.
_OVERLAP = 0.25
_PARTS = {"kernels": "kernels", "copies": "copies", "idle": "idle time"}


class TimelineSentences:
    def __init__(
        self, profile: Profile, threshold: float, tables: KernelTables, code: KernelCode
    ) -> None:
        self._profile, self._threshold = profile, threshold
        self._tables, self._code = tables, code
        #: A kernel was named as the cause, with what is known of its code.
        self.blames_kernel = False
        self._told_launches = self._told_swap = False
        #: Follows a figure of base's that was scaled to head's number of calls.
        self._scaled = " for as much work" if profile.per_call else ""

    def sentences(self) -> list[Words]:
        if not (timelines := self._profile.timelines):
            return []
        split = split_loss(timelines, self._profile.slowdown, self._threshold)
        said = [*self._of_loss(timelines, split), *self._of_changes(timelines)]
        base, head = timelines.base, timelines.head
        if not split.cause and head.paused - base.paused > base.paused * self._threshold:
            said.append([f"The GPU's longest pauses take {_both(head.paused, base.paused)}."])
        return said

    def _of_loss(self, timelines: Timelines, split: Split) -> Iterator[Words]:
        base, head, scale = timelines.base, timelines.head, timelines.scale
        # A long kernel can hold most of the loss though it grew by less than the threshold.
        slower = [
            k
            for k in self._profile.kernels
            if k.lost > self._threshold * min(k.base.time, self._profile.lost)
        ]
        share = share_text(split.lost[split.cause] / split.total) if split.cause else ""
        in_kernels = split.lost.get("kernels", 0.0)
        # What the timeline lost beyond the kernels' own times, it lost because they overlap less.
        own = min(self._profile.lost, in_kernels)
        if split.cause == "kernels" and own < in_kernels / 2:
            yield [
                f"{share_text((in_kernels - own) / split.total)} of the lost time is because"
                " kernels overlap less: together they take"
                f" {_both(head.kernels, base.kernels * scale)}{self._scaled}."
            ]
        elif split.cause == "kernels" and slower and own:
            self.blames_kernel = True
            yield from self._of_kernels(slower, own / split.total)
        elif split.cause == "copies":
            yield from self._of_copies(timelines, share)
        elif split.cause == "idle":
            idle = f"the GPU is idle for {_both(head.idle, base.idle * scale)}{self._scaled}."
            fast = "kernels" not in split.lost
            faster = head.kernels < base.kernels * scale * (1 - self._threshold)
            yield [
                f"The kernels {'take less time' if faster else 'are as fast'}, but {idle}"
                if fast
                else f"For {share} of the lost time no kernel runs: {idle}"
            ]
        elif split.accounts:
            parts = sorted(split.lost, key=lambda part: -split.lost[part])
            shares = (f"{_PARTS[p]} ({share_text(split.lost[p] / split.total)})" for p in parts)
            yield [f"The lost time is spread over {', '.join(shares)}."]
        elif "kernels" in split.lost and base.kernels * scale:
            growth = split.lost["kernels"] / (base.kernels * scale)
            yield [f"In a trace, the kernels took only {growth:.1%} longer."]
        elif self._profile.slowdown is not None:
            yield ["In a trace, the kernels took about as long or less."]

    def _of_copies(self, timelines: Timelines, share: str) -> Iterator[Words]:
        """Copies lose time by taking longer, or by no longer running beside kernels."""
        base, head, scale = timelines.base, timelines.head, timelines.scale
        exposed = head.copies, base.copies * scale
        whole = head.copies + head.hidden_copies, (base.copies + base.hidden_copies) * scale
        yield [f"{share} of the lost time is in copies, which take {_both(*whole)}{self._scaled}."]
        if head.copy_calls > (before := round(base.copy_calls * scale)) * (1 + self._threshold):
            yield [f"There are {head.copy_calls:,}, against {before:,}{self._scaled}."]
        if not math.isclose(whole[0] - whole[1], exposed[0] - exposed[1], rel_tol=_OVERLAP):
            yield [f"They run with no kernel beside them for {_both(*exposed)}{self._scaled}."]

    def _of_kernels(self, slower: list[TracedKernel], part: float) -> Iterator[Words]:
        """`part` is the kernels' share of the lost time."""
        first, *others = slower
        one, two = (part * min(k.lost / self._profile.lost, 1) for k in (first, *others, first)[:2])
        name = self._name(first.name)
        lead: Words = [f"{share_text(one)} of the lost time is in ", name]
        if others and two >= _RUNNER_UP and one + two > 0.5:
            yield [*lead, f", and {share_text(two)} in ", self._name(others[0].name), "."]
            yield from self._of_kernel(first, name)
        elif one > 0.5:
            yield [*lead, "."]
            yield from self._of_kernel(first, "It")
        else:
            spread = f"{share_text(part)} of the lost time is in {counted(len(slower), 'kernel')}"
            yield [f"{spread}; the most, {share_text(one)}, is in ", name, "."]
            yield from self._of_kernel(first, name)

    def _of_kernel(self, traced: TracedKernel, it: str | Quoted) -> Iterator[Words]:
        swapped, base, head = self._profile.swapped, traced.base, traced.head
        if swapped and swapped[1] == traced.name:
            self._told_swap = True
            yield [it, " runs in place of ", self._name(swapped[0]), "."]
        elif not base.calls:
            self._told_launches = True
            yield [it, " is not launched on base."]
        elif head.calls != base.calls and not self._profile.per_call:
            self._told_launches = True
            yield [
                it,
                f" is launched {counted(head.calls, 'time')}, against {base.calls:,} on base.",
            ]
        yield from self._code.of_traced(traced, self._profile.runner, it)

    def _of_changes(self, timelines: Timelines) -> Iterator[Words]:
        """A swapped kernel or a changed number of launches, even if it is not the cause."""
        if (swapped := self._profile.swapped) and not self._told_swap:
            yield [
                "The kernel ",
                self._name(swapped[1]),
                " runs in place of ",
                self._name(swapped[0]),
                ".",
            ]
        before, now = self._launches_due(timelines), timelines.head.launches
        if abs(now - before) > self._threshold * before and not self._told_launches:
            yield [
                f"There are {now:,} launches of kernels, against {before:,} on base{self._scaled}."
            ]

    def _launches_due(self, timelines: Timelines) -> int:
        """Base's launches for head's work. A small change is ignored if the harness chose them."""
        due, now = round(timelines.base.launches * timelines.scale), timelines.head.launches
        return now if self._profile.per_call and due / 1.5 < now < due * 1.5 else due

    def _name(self, name: str) -> Quoted:
        return Quoted(self._tables.short(name))


def _both(head: float, base: float) -> str:
    now, before = format_values([head, base], "s")
    return f"{now}, against {before} on base"
