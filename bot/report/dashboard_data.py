"""The dashboard's data: a small index, and files that the page loads when it needs them.

They are scripts, not JSON, since a page that is opened from disk may load nothing else.
"""

import json
import math
import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bot.config import Config
from bot.report.changes import row_label
from bot.results import Machine, RowKey
from bot.trends.changes import ChangeGroup
from bot.trends.segments import middle_of, noise
from bot.trends.timeline import Timeline, Track
from bot.units import format_values

#: The runs in one file of the comparison of two runs.
RUNS_PER_FILE = 50
#: How many of a row's latest values tell its level and its noise.
RECENT = 100
#: Two runs of a row differ beyond its noise at this many standard deviations of their difference.
BEYOND_NOISE = 3.0
NOISE_RUNS = 5


class DashboardData:
    def __init__(
        self, timelines: Sequence[Timeline], groups: Sequence[ChangeGroup], config: Config
    ) -> None:
        self._timelines, self._groups, self._config = timelines, groups, config
        self._tracks = [list(timeline.shown(config)) for timeline in timelines]
        by_row: dict[tuple[RowKey, str], list[tuple[int, Track]]] = defaultdict(list)
        for line, tracks in enumerate(self._tracks):
            for track in tracks:
                by_row[track.key.on_any_runner, track.unit].append((line, track))
        #: A chart is one row's tracks, each with the number of its line.
        self._charts = list(by_row.values())
        self._chart_of = {track: n for n, chart in enumerate(self._charts) for _, track in chart}

    def files(self, repo_url: str | None) -> Iterator[tuple[str, str]]:
        """The name and the text of each."""
        yield _script("index", self._index(repo_url))
        for number, chart in enumerate(self._charts):
            yield _script(f"row-{number}", [_series(line, track) for line, track in chart])
        for line, timeline in enumerate(self._timelines):
            table = np.full((len(timeline.points), len(self._tracks[line])), np.nan)
            for column, track in enumerate(self._tracks[line]):
                table[np.asarray(track.runs), column] = track.values
            for part, start in enumerate(range(0, len(table), RUNS_PER_FILE)):
                yield _script(f"runs-{line}-{part}", _packed(table[start : start + RUNS_PER_FILE]))

    def _index(self, repo_url: str | None) -> dict[str, Any]:
        return {
            "repoUrl": repo_url,
            "runsPerFile": RUNS_PER_FILE,
            "lines": list(map(self._line, self._timelines, self._tracks)),
            "charts": list(map(self._chart, self._charts)),
            "groups": list(map(self._group, self._groups)),
        }

    def _line(self, timeline: Timeline, tracks: list[Track]) -> dict[str, Any]:
        points = timeline.points
        machines = {each: n for n, each in enumerate(dict.fromkeys(p.machine for p in points))}
        events = ((run, timeline.differences(run - 1, run)) for run in range(1, len(points)))
        return {
            "name": timeline.name,
            "runner": timeline.runner,
            "commits": [point.commit for point in points],
            "dates": [round(point.date.timestamp()) if point.date else 0 for point in points],
            "machines": list(map(_machine, machines)),
            "machineOf": [machines[point.machine] for point in points],
            "events": [{"at": run, "what": what} for run, what in events if what],
            "charts": [self._chart_of[track] for track in tracks],
            "tolerances": [self._tolerance(timeline, track) for track in tracks],
        }

    def _chart(self, chart: list[tuple[int, Track]]) -> dict[str, Any]:
        line, track = chart[0]
        scale, unit = _display_unit(middle_of(np.abs(track.values[-RECENT:])), track.unit)
        return {
            "label": row_label(track.key),
            "suite": track.key.suite,
            "better": self._timelines[line].settings(track, self._config).better or track.better,
            "scale": scale,
            "unit": unit,
            "lines": [line for line, _ in chart],
        }

    def _group(self, group: ChangeGroup) -> dict[str, Any]:
        changes = [
            {
                "chart": self._chart_of[change.track],
                "at": change.at,
                "until": change.until,
                "before": change.step.before,
                "after": change.step.after,
                "verdict": change.verdict or "changed",
            }
            for change in group.changes
        ]
        return {
            "line": self._timelines.index(group.timeline),
            "previous": group.previous,
            "at": group.at,
            "until": group.until,
            "causes": group.causes,
            "settled": group.settled,
            "changes": changes,
        }

    def _tolerance(self, timeline: Timeline, track: Track) -> float | None:
        """The relative difference that two runs may show by chance. None if nothing tells it."""
        threshold = timeline.settings(track, self._config).threshold
        recent = np.array(track.values[-RECENT:])
        if track.exact:
            return threshold
        if len(recent) < NOISE_RUNS or not (level := abs(middle_of(recent))):
            return None
        return round(max(threshold, BEYOND_NOISE * 2**0.5 * noise(recent / level)), 4)


def _display_unit(level: float, unit: str) -> tuple[float, str]:
    """The scale and the unit under which a report would show `level`."""
    level = level or 1.0
    number, suffix = re.split(r" |(?=%)|$", format_values([level], unit)[0], maxsplit=1)
    return 10.0 ** round(math.log10(level / float(number))), suffix


def _machine(machine: Machine) -> dict[str, str]:
    gpu = machine.gpu or machine.arch
    hardware = [f"{machine.gpus} × {gpu}" if machine.gpus > 1 else gpu, machine.partition]
    versions = ("ROCm", machine.rocm), ("driver", machine.driver)
    return {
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
