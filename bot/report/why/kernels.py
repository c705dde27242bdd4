"""The sentences about kernels' code: spills, occupancy, instructions, and whether it changed."""

from collections.abc import Iterator, Sequence

from bot.compare.result import ComparedRow, Comparison
from bot.kernel_results import InstructionEvent, Kernel, KernelChange, KernelDiff, Losses, Spilling
from bot.kernels.events import may_cost
from bot.kernels.names import spelling_key
from bot.kernels.wording import CLASSES, accesses, terms_for
from bot.report.kernel_tables import KernelTables
from bot.report.why.words import Quoted, Words
from bot.text import clip, counted
from bot.trace_results import TracedKernel

#: How many kernels are described, and how many are only named.
_DESCRIBED, _NAMED = 2, 3


class KernelCode:
    def __init__(
        self, comparison: Comparison, regressed: Sequence[ComparedRow], tables: KernelTables
    ) -> None:
        self._comparison, self._regressed, self._tables = comparison, regressed, tables
        self._diff = tables.diff
        #: A kernel in a damaged file would seem to be new or gone.
        self._partial = any(each.partial for each in comparison.kernels)

    def of_traced(self, traced: TracedKernel, runner: str, it: str | Quoted) -> Iterator[Words]:
        """What the binaries show of a kernel that lost time. `it` is "It" or the kernel's name."""
        key = spelling_key(traced.name)
        # A suite without benchmarks has kernels for other chips too, and launches none.
        checks = self._comparison.kernel_checks
        diffs = [
            k for k in self._comparison.kernels if k.runner == runner and k.suite not in checks
        ]
        changes = [
            change
            for each in diffs
            for change in each.diff.changes
            if key in (spelling_key(change.kernel.name), change.kernel.symbol)
        ]
        paired = [each for each in changes if each.base and each.head]
        code: Words = ["Its code"] if it == "It" else ["The code of ", it]
        worse = [each for each in changes if each.status == "worse"]
        if worse:
            yield [*self._subject(worse[0].kernel, it, changes), *self._losses(worse[0])]
        # A trace does not say which variant ran, so describe the one that was named above.
        if costly := [each for each in worse[:1] or paired if _costly(each)]:
            subject = self._subject(costly[0].kernel, it, changes)
            yield self._events(costly[0], ["It"] if worse else subject + self._against(costly[0]))
        elif worse or self._partial:
            return
        elif len(paired) < len(changes):
            yield from _of_unpaired(changes, it, on_base=bool(traced.base.calls))
        elif paired:
            yield [*code, " changed, but its spills, scratch and occupancy are no worse."]
        elif traced.compared and traced.base.calls:
            yield [*code, " did not change."]

    def _events(self, change: KernelChange, subject: Words) -> Words:
        """Only those that can cost time. The table has the others."""
        clauses = [[_clause(e), *self._tables.place(e)] for e in _costly(change)[:_DESCRIBED]]
        words = [part for clause in clauses for part in (", and ", *clause)][1:]
        return [*subject, " ", *words, "."]

    def _losses(self, change: KernelChange) -> Words:
        if change.base and change.head:
            return [*self._against(change), *_losses(change.base, change.head, change.losses)]
        head, most = change.kernel, change.replaced or Spilling()
        now, before = f"spills {counted(head.spills, 'register')}", most.spills
        if not change.losses.spills:
            now, before = _takes_scratch(head), most.scratch
        return [
            f" is new, and {now}" + (f" ({before:,} in what it may replace)." if before else ".")
        ]

    def _against(self, change: KernelChange) -> Words:
        """An inexact pair is a guess, which the reader must be able to check."""
        was = self._tables.labels.was(change)
        return [", compared with ", Quoted(was), ","] if was else []

    def _subject(self, kernel: Kernel, it: str | Quoted, changes: list[KernelChange]) -> Words:
        """A trace does not say which variant ran, or for which target, so the sentence must."""
        if it == "It" and kernel.variant:
            return ["Its variant ", Quoted(clip(kernel.variant, 200))]
        targets = {each.kernel.target for each in changes}
        return self._kernel(kernel) if kernel.variant or len(targets) > 1 else [it]

    def untraced(self, most: int = _DESCRIBED) -> list[Words]:
        """What the binaries alone show. It describes at `most` so many kernels."""
        diff, worse = self._diff, self._diff.counts["worse"]
        if worse:
            described = [each for each in diff.changes if each.status == "worse"][:most]
            sentences = [[*self._kernel(each.kernel), *self._losses(each)] for each in described]
            if more := worse - len(described):
                sentences.append([f"{counted(more, 'more kernel')} got worse."])
            return sentences
        if not (self._regressed and self._was_compared(self._regressed[0])):
            return []
        if self._partial:
            return [["Of the kernels that could be read, none got worse."]]
        if diff.counts:
            harmless = "No kernel's spills, scratch or occupancy got worse."
            if diff.counts["new"]:
                harmless = "No kernel that both sides have got worse."
            if costly := [each for each in diff.changes if _costly(each)][:most]:
                subjects = ([*self._kernel(c.kernel), *self._against(c)] for c in costly)
                return list(map(self._events, costly, subjects))
            return [[harmless], ["The code differs in ", *self._listed(diff), "."]]
        return [["No kernel's code changed."]]

    def _was_compared(self, row: ComparedRow) -> bool:
        place = row.key.runner, row.key.suite
        return any((each.runner, each.suite) == place for each in self._comparison.kernels)

    def _listed(self, diff: KernelDiff) -> Words:
        names = list(dict.fromkeys(each.kernel.name for each in diff.changes))
        words: Words = [part for name in names[:_NAMED] for part in (", ", self._name(name))][1:]
        more = len(names[_NAMED:]) + sum(diff.left_out.values())
        if not words:
            return [counted(more, "kernel")]
        return [*words, f" and {more:,} more"] if more else words

    def _kernel(self, kernel: Kernel) -> Words:
        """With its target, where the report has several."""
        targets = {each.kernel.target for each in self._diff.changes}
        where: Words = [" for ", Quoted(kernel.target)] if len(targets) > 1 else []
        return [Quoted(self._tables.labels.of(kernel)), *where]

    def _name(self, name: str) -> Quoted:
        return Quoted(self._tables.short(name))


def _of_unpaired(
    changes: list[KernelChange], it: str | Quoted, *, on_base: bool
) -> Iterator[Words]:
    """A new kernel, or a Triton kernel with other variants than before."""
    spills = max((each.head.spills for each in changes if each.head), default=0)
    if on_base:
        yield [it, " is compiled to other variants than on base."]
    elif spills:
        yield [it, f" spills {counted(spills, 'register')}."]


def _costly(change: KernelChange) -> list[InstructionEvent]:
    return list(filter(may_cost, change.instructions or ()))


def _clause(event: InstructionEvent) -> str:
    """What follows the kernel's name."""
    if event.kind not in CLASSES:
        return f"now has {event.head}-byte {accesses(event)} in place of {event.base}-byte ones"
    if event.detail == "deeper":
        return "now has a barrier in a deeper loop"
    if not event.head:
        return f"lost its {counted(event.base, CLASSES[event.kind])}"
    return f"now has {counted(event.head, CLASSES[event.kind])} ({event.base or 'none'} before)"


def _takes_scratch(kernel: Kernel) -> str:
    return f"takes {counted(kernel.scratch, 'byte')} of {terms_for(kernel).scratch}"


def _losses(base: Kernel, head: Kernel, losses: Losses) -> Words:
    """What follows the name of a kernel that got worse, to the end of the sentence."""
    fell, waves = f"from {base.waves} to {head.waves}", losses.waves > 0
    terms = terms_for(head)
    registers, lds = f"{head.registers:,} {terms.registers}", f"{head.lds:,} bytes of {terms.lds}"
    if waves and not head.waves:
        taken = registers if head.limited_by == "registers" and not head.occupancy else lds
        return [f" now takes {taken}, more than the chip has, and cannot launch."]
    if losses.spills > 0:
        now, before = f"spills {counted(head.spills, 'register')}", base.spills
    elif losses.dynamic_stack:
        now, before = "has a stack that grows at run time", 0
    elif losses.scratch > 0:
        now, before = _takes_scratch(head), base.scratch
    else:
        limits = {
            "vgprs": f"{registers} ({base.registers:,} before)",
            "registers": f"{registers} ({base.registers:,} before)",
            "sgprs": f"{head.sgprs or 0:,} SGPRs ({base.sgprs or 0:,} before)",
            "lds": f"{lds} ({base.lds:,} before)",
        }
        limit = limits.get("lds" if head.launch_occupancy else head.limited_by or "")
        if not limit:
            return [f" fell in occupancy {fell}."]
        return [f" now takes {limit}, and its occupancy fell {fell}."]
    sentence = f" now {now}" + (f" ({before:,} before)" if before else "")
    return [sentence + (f", and its occupancy fell {fell}." if waves else ".")]
