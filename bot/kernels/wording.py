"""A kernel's resources and their changes, in words and as JSON, for the command and the reports."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import PurePosixPath
from typing import Any, NamedTuple, get_args

from bot.kernel_results import InstructionEvent, Kernel, KernelChange, KernelDiff, KernelStatus
from bot.kernels.names import short_names, signature, within
from bot.text import clip

_NAME_LIMIT = 200
NEW_AND_WORSE = "new, with more spills or scratch than what it could have replaced"
#: What each class of instruction is called.
CLASSES = {
    "fp64": "FP64 instruction",
    "atomics": "atomic",
    "barriers": "barrier",
    "matrix": "matrix instruction",
    "calls": "call",
    "division": "integer division",
    "scalar-loads": "in-loop scalar load",
}


class Terms(NamedTuple):
    """What a kernel's own compiler calls its resources."""

    registers: str
    spills: str
    scratch: str
    lds: str


_WITH_VGPRS = Terms("VGPRs", "VGPR spills", "scratch", "LDS")
_PLAIN = Terms("registers", "spills", "stack", "shared memory")


def terms_for(*kernels: Kernel) -> Terms:
    return _PLAIN if any(each.vgprs is None for each in kernels) else _WITH_VGPRS


def _limit(kernel: Kernel) -> str:
    if kernel.waves == 0:
        return "cannot launch"
    lds, limit = terms_for(kernel).lds, kernel.limited_by or ""
    if kernel.launch_occupancy:
        return f"launch {lds}"
    return {"vgprs": "VGPRs", "sgprs": "SGPRs", "lds": lds}.get(limit, limit)


def _scratch(kernel: Kernel) -> int | str:
    return f"{kernel.scratch:,} + dynamic" if kernel.dynamic_stack else kernel.scratch


#: A table's columns. A figure that the kernel's vendor lacks is None.
_COLUMNS: dict[str, Callable[[Kernel], int | str | None]] = {
    "VGPRs": lambda k: k.vgprs,
    "Registers": lambda k: k.registers if k.vgprs is None else None,
    "AGPRs": lambda k: k.agprs,
    "SGPRs": lambda k: k.sgprs,
    "VGPR spills": lambda k: k.vgpr_spills,
    "Spills": lambda k: k.spills if k.vgpr_spills is None else None,
    "SGPR spills": lambda k: k.sgpr_spills,
    "Scratch": lambda k: None if k.vgprs is None else _scratch(k),
    "Stack": lambda k: _scratch(k) if k.vgprs is None else None,
    "LDS": lambda k: None if k.vgprs is None else k.lds,
    "Shared memory": lambda k: k.lds if k.vgprs is None else None,
    "Occupancy": lambda k: "?" if k.waves is None else k.waves,
    "Limit": _limit,
    "Code bytes": lambda k: k.code_bytes,
}


def headings_for(kernels: Sequence[Kernel]) -> list[str]:
    """The columns that any of them has."""
    samples = {each.target: each for each in kernels}.values()
    return [name for name, of in _COLUMNS.items() if any(of(k) is not None for k in samples)]


def cells(kernel: Kernel, headings: Sequence[str]) -> list[str]:
    values = (_COLUMNS[each](kernel) for each in headings)
    return [f"{each:,}" if isinstance(each, int) else each or "" for each in values]


def change_cells(change: KernelChange, headings: Sequence[str]) -> list[str]:
    """The target, then one figure where the sides agree, and both where they differ."""
    sides = change.base or change.kernel, change.kernel
    pairs = zip(*([each.target, *cells(each, headings)] for each in sides), strict=True)
    return [new if old == new else f"{old or 'none'} → {new or 'none'}" for old, new in pairs]


class Labels:
    """Short names that tell some kernels apart."""

    def __init__(self, kernels: Iterable[Kernel], changes: Iterable[KernelChange] = ()) -> None:
        """`changes` has the inexact pairs, whose names on base are needed too."""
        names = {each.name for each in kernels}
        pairs = ((c.base.name, c.kernel.name) for c in changes if c.base and c.inexact)
        names.update(old for old, new in pairs if not _one_function(old, new))
        self.short = {name: within(each, _NAME_LIMIT) for name, each in short_names(names).items()}

    def of(self, kernel: Kernel) -> str:
        variant = f" ({clip(kernel.variant, _NAME_LIMIT)})" if kernel.variant else ""
        return self.short[kernel.name] + variant

    def was(self, change: KernelChange) -> str | None:
        """For an inexact pair, base's name or variant. Empty if those are the same."""
        base, head = change.base, change.kernel
        if not (base and change.inexact):
            return None
        if not _one_function(base.name, head.name):
            return self.of(base)
        return clip(base.variant or "", _NAME_LIMIT) if base.variant != head.variant else ""


def _one_function(old: str, new: str) -> bool:
    return signature(old).function == signature(new).function


def what_differs(change: KernelChange) -> str:
    """For an inexact pair of one name and variant."""
    assert change.base
    return "other arguments" if change.base.target == change.kernel.target else "another target"


def event_phrase(event: InstructionEvent) -> str:
    """`loads 16 → 2 bytes`, or `atomics 16 → 0`."""
    if event.kind not in CLASSES:
        return f"{accesses(event)} {event.base:,} → {event.head:,} bytes"
    if event.detail == "deeper":
        return "a barrier in a deeper loop"
    return f"{CLASSES[event.kind]}s {event.base:,} → {event.head:,}"


def accesses(event: InstructionEvent) -> str:
    return {"load": "loads", "store": "stores"}.get(event.detail or "", "loads and stores")


def event_place(event: InstructionEvent) -> str:
    """`tile.hip:88`. Empty without line tables."""
    if not (event.file and event.line):
        return ""
    return f"{clip(PurePosixPath(event.file).name, 60)}:{event.line}"


def event_at(event: InstructionEvent) -> str:
    """The words before its place. What vanished has its line on base."""
    return " at " if event.head else " at base's "


def tally(diff: KernelDiff) -> str:
    """`1 worse, 2 new, 512 the same`."""
    counts = diff.counts
    parts = [f"{counts[each]:,} {each}" for each in get_args(KernelStatus) if counts[each]]
    return ", ".join([*parts, f"{diff.same:,} the same"])


def kernel_data(kernel: Kernel) -> dict[str, Any]:
    return {name: getattr(kernel, name) for name in Kernel.__dataclass_fields__}


def _event_data(event: InstructionEvent) -> dict[str, Any]:
    return {name: getattr(event, name) for name in ("kind", "base", "head", "file", "line")}


def change_data(change: KernelChange) -> dict[str, Any]:
    kernel, events = change.kernel, change.instructions
    return {
        "name": kernel.name,
        "symbol": kernel.symbol,
        "target": kernel.target,
        "status": change.status,
        "inexact": change.inexact,
        "instructions": None if events is None else list(map(_event_data, events)),
        "base": kernel_data(change.base) if change.base else None,
        "head": kernel_data(change.head) if change.head else None,
    }
