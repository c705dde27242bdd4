"""The dashboard's data: a small index, and files that the page loads when it needs them.

They are scripts, not JSON, since a page that is opened from disk may load nothing else.
"""

import json
import math
from base64 import b64encode
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bot.config import Config, RowSettings
from bot.report.changes import environment_text, row_label
from bot.results import Machine, RowKey
from bot.stats.stored import LOOKBACK, noise_bars
from bot.trends.ranking import Finding, RankedChange
from bot.trends.timeline import Timeline, Track
from bot.units import prefix_for

#: The runs in one file of the comparison of two runs.
RUNS_PER_FILE = 50
#: How many of a row's latest values choose the unit of its chart.
RECENT = 100

#: Where commits link to, by the `repo_url` of their run.
Links = Mapping[str | None, str | None]


class DashboardData:
    def __init__(
        self, timelines: Sequence[Timeline], findings: Sequence[Finding], config: Config
    ) -> None:
        self._timelines, self._findings, self._config = timelines, findings, config
        self._tracks = [list(timeline.shown(config)) for timeline in timelines]
        by_row: dict[tuple[RowKey, str], list[tuple[int, Track]]] = defaultdict(list)
        for line, tracks in enumerate(self._tracks):
            for track in tracks:
                by_row[track.key.on_any_runner, track.unit].append((line, track))
        #: A chart is one row's tracks, each with the number of its line.
        self._charts = list(by_row.values())
        self._chart_of = {track: n for n, chart in enumerate(self._charts) for _, track in chart}
        self._line_of = {timeline: n for n, timeline in enumerate(timelines)}
        machines = dict.fromkeys(point.machine for each in timelines for point in each.points)
        self._machine_of = {machine: n for n, machine in enumerate(machines)}

    def files(self, links: Links) -> Iterator[tuple[str, str]]:
        """The name and the text of each."""
        yield _script("index", self._index(links))
        for number, chart in enumerate(self._charts):
            yield _script(f"row-{number}", [_series(line, track) for line, track in chart])
        for line, timeline in enumerate(self._timelines):
            for part, runs in enumerate(self._runs(timeline, self._tracks[line])):
                yield _script(f"runs-{line}-{part}", runs)

    def _runs(self, timeline: Timeline, tracks: list[Track]) -> Iterator[dict[str, str]]:
        """RUNS_PER_FILE runs at a time: every row's values, and its limits at that time."""
        table = np.full((len(timeline.points), len(tracks)), np.nan)
        for column, track in enumerate(tracks):
            table[np.asarray(track.runs), column] = track.values
        settings = [timeline.settings(track, self._config) for track in tracks]
        for start in range(0, len(table), RUNS_PER_FILE):
            # The latest run is the one that is usually judged, so it is not part of the noise.
            end = min(start + RUNS_PER_FILE, len(table) - 1)
            values = table[start : start + RUNS_PER_FILE]
            yield {"values": _packed(values), **_limits(tracks, settings, end)}

    def _index(self, links: Links) -> dict[str, Any]:
        hardware = list(dict.fromkeys(map(_hardware, self._machine_of)))
        return {
            "repos": list(links.values()),
            "runsPerFile": RUNS_PER_FILE,
            "lines": [
                self._line(*each, links) for each in zip(self._timelines, self._tracks, strict=True)
            ],
            "charts": list(map(self._chart, self._charts)),
            "findings": list(map(self._finding, self._findings)),
            "machines": [
                _machine(each, hardware.index(_hardware(each))) for each in self._machine_of
            ],
            "pairs": [[_pair(one, other) for other in hardware] for one in hardware],
        }

    def _line(self, timeline: Timeline, tracks: list[Track], links: Links) -> dict[str, Any]:
        points, repos = timeline.points, {url: n for n, url in enumerate(links)}
        events = ((run, timeline.differences(run - 1, run)) for run in range(1, len(points)))
        return {
            "name": timeline.name,
            "runner": timeline.runner,
            "commits": [point.commit for point in points],
            "dates": [round(point.date.timestamp()) if point.date else 0 for point in points],
            "machineOf": [self._machine_of[point.machine] for point in points],
            "repoOf": [repos[point.repo_url] for point in points],
            "events": [{"at": run, "what": what} for run, what in events if what],
            "charts": [self._chart_of[track] for track in tracks],
        }

    def _chart(self, chart: list[tuple[int, Track]]) -> dict[str, Any]:
        line, track = chart[0]
        # Values far below the median choose the unit, so that none reads 0.0030 s.
        recent = sorted(map(abs, track.values[-RECENT:]))
        low = recent[len(recent) // 10] or math.inf
        scale, unit = prefix_for(
            min(recent[len(recent) // 2], 2 * low), track.unit, binary=track.binary
        )
        return {
            "label": row_label(track.key),
            "suite": track.key.suite,
            "better": self._timelines[line].settings(track, self._config).better or track.better,
            "scale": scale,
            "unit": unit,
            "lines": [line for line, _ in chart],
        }

    def _finding(self, finding: Finding) -> dict[str, Any]:
        """All changes of a finding have the same causes, so the first one's are used."""
        group = finding.changes[0].group
        return {
            "kind": finding.kind,
            "causes": group.causes,
            "environment": environment_text(finding).replace("`", ""),
            "sameCommit": group.same_commit,
            "changes": list(map(self._change, finding.changes)),
        }

    def _change(self, ranked: RankedChange) -> dict[str, Any]:
        change, group = ranked.change, ranked.group
        return {
            "chart": self._chart_of[change.track],
            "line": self._line_of[group.timeline],
            "group": {"previous": group.previous, "at": group.at, "until": group.until},
            "at": change.at,
            "until": change.until,
            "beforeGap": ranked.before_gap,
            "lastRun": change.track.runs[-1],
            "before": change.step.before,
            "after": change.step.after,
            "now": change.now,
            "fate": change.fate,
            "verdict": change.outcome,
            "weight": ranked.weight,
            "recurs": [self._line_of[each] for each in ranked.recurs],
        }


def _limits(tracks: list[Track], settings: list[RowSettings], end: int) -> dict[str, str]:
    """Each row's threshold and noise bar, as a stored baseline has them before the run `end`."""
    thresholds, pasts = [], {}
    for track, own in zip(tracks, settings, strict=True):
        count = bisect_left(track.runs, end)
        thresholds.append(own.threshold_at(track.values[max(count - 1, 0)], track.unit))
        if not (track.exact if own.exact is None else own.exact):
            pasts[track] = track.values[max(count - LOOKBACK - 1, 0) : count]
    bars = dict(zip(pasts, noise_bars(list(pasts.values())), strict=True))
    return {"thresholds": _packed(thresholds), "bars": _packed([bars.get(t, 0) for t in tracks])}


def _hardware(machine: Machine) -> Machine:
    return replace(machine, driver=None, rocm=None, image=None)


def _pair(one: Machine, other: Machine) -> dict[str, Any]:
    """Whether runs on the two are judged, by the rule of `benchbot compare`."""
    shared = any(getattr(one, name) and getattr(other, name) for name in ("gpu", "arch", "cpu"))
    return {"differences": one.hardware_differences(other), "assumed": not shared}


def _machine(machine: Machine, hardware_number: int) -> dict[str, Any]:
    gpu = machine.gpu or machine.arch
    hardware = [f"{machine.gpus} × {gpu}" if machine.gpus > 1 else gpu, machine.partition]
    versions = ("ROCm", machine.rocm), ("driver", machine.driver)
    return {
        "model": hardware_number,
        "hardware": ", ".join(filter(None, hardware if gpu else [machine.cpu])),
        "software": ", ".join(f"{what} {version}" for what, version in versions if version),
    }


def _series(line: int, track: Track) -> dict[str, Any]:
    spread = track.lows != track.highs
    return {
        "line": line,
        "runs": _packed(track.runs),
        "values": _packed(track.values),
        "lows": _packed(track.lows) if spread else None,
        "highs": _packed(track.highs) if spread else None,
    }


def _packed(numbers: ArrayLike) -> str:
    """Little-endian doubles in base64: exact, and much quicker to write and read than digits."""
    return b64encode(np.asarray(numbers, "<f8").tobytes()).decode()


def _script(name: str, content: object) -> tuple[str, str]:
    return f"{name}.js", f'benchbotData("{name}", {json.dumps(content, separators=(",", ":"))});\n'
