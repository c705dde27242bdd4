"""A kernel's resources and their changes, in words and as JSON, for the command and the reports."""

from dataclasses import asdict
from typing import Any, get_args

from bot.kernel_results import Kernel, KernelChange, KernelDiff, KernelStatus
from bot.trace_results import Profile

#: The columns of a table of kernels.
HEADINGS = (
    *("VGPRs", "AGPRs", "SGPRs", "VGPR spills", "SGPR spills"),
    *("Scratch", "LDS", "Occupancy", "Limit", "Code bytes"),
)
_LIMITS = {None: "", "vgprs": "VGPRs", "sgprs": "SGPRs", "lds": "LDS", "workgroup": "workgroup"}


def cells(kernel: Kernel) -> list[str]:
    registers = kernel.vgprs, kernel.agprs, kernel.sgprs, kernel.vgpr_spills, kernel.sgpr_spills
    return [
        *(f"{each:,}" for each in (*registers, kernel.scratch, kernel.lds)),
        "?" if kernel.waves is None else str(kernel.waves),
        "launch LDS" if kernel.launch_occupancy else _LIMITS[kernel.limited_by],
        f"{kernel.code_bytes:,}",
    ]


def change_cells(change: KernelChange) -> list[str]:
    """One figure where the sides agree, and both where they differ."""
    if not (change.base and change.head):
        return cells(change.kernel)
    pairs = zip(cells(change.base), cells(change.head), strict=True)
    return [new if old == new else f"{old or 'none'} → {new or 'none'}" for old, new in pairs]


def tally(diff: KernelDiff) -> str:
    """`1 worse, 2 new, 512 the same`."""
    counts = diff.counts
    parts = [f"{counts[each]:,} {each}" for each in get_args(KernelStatus) if counts[each]]
    return ", ".join([*parts, f"{diff.same:,} the same"])


def kernel_data(kernel: Kernel) -> dict[str, Any]:
    return {name: getattr(kernel, name) for name in Kernel.__dataclass_fields__}


def change_data(change: KernelChange) -> dict[str, Any]:
    kernel = change.kernel
    return {
        "name": kernel.name,
        "symbol": kernel.symbol,
        "target": kernel.target,
        "status": change.status,
        "base": kernel_data(change.base) if change.base else None,
        "head": kernel_data(change.head) if change.head else None,
    }


def profile_data(profile: Profile) -> dict[str, Any]:
    return {
        "runner": profile.runner,
        "suite": profile.suite,
        "benchmark": profile.benchmark,
        "variant": profile.variant,
        "per_call": profile.per_call,
        "kernels": [
            {"name": k.name, "base": asdict(k.base), "head": asdict(k.head), "lost": k.lost}
            for k in profile.kernels
        ],
    }
