"""A profile as report.json has it."""

from dataclasses import asdict
from typing import Any

from bot.trace_results import Profile


def profile_data(profile: Profile) -> dict[str, Any]:
    timelines, host = profile.timelines, profile.host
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
        "timeline": timelines and asdict(timelines),
        "profiler": host and host.profiler,
        "functions": list(map(asdict, host.functions)) if host else [],
    }
