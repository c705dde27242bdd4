"""What a pull request does to `runners`. Only `env` and an image's tag or digest are applied."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from bot.config import Config, Runner
from bot.config.images import same_repository
from bot.results import Measurement, Obstacle

Runners = Mapping[str, Runner]

#: No measured value depends on these. Any other key counts, also one that is added later.
_HARMLESS = {"gpu_wait", "cache_size", "threshold", "fail_threshold"}


@dataclass(frozen=True)
class RunnerChanges:
    #: The default branch's runners that head is measured on with another `image` or `env`.
    applied: dict[str, Runner] = field(default_factory=dict)
    #: By runner, the keys whose change could move a result and is not applied.
    refused: dict[str, list[str]] = field(default_factory=dict)

    @property
    def runners(self) -> set[str]:
        return {*self.applied, *self.refused}


def runner_changes(own: Runners, before: Runners, trusted: Runners) -> RunnerChanges:
    """Apply the change from `before` to `own` on top of `trusted`. Being behind is no change."""
    changes = RunnerChanges()
    added = [runner for name, runner in own.items() if name not in before and name not in trusted]
    for name, mains in trusted.items():
        old = before.get(name, mains)
        if name in own:
            head = _applied(own[name], old, mains)
            refused = [key for key in differing(own[name], old) if key != "env"]
            refused = [key for key in refused if key in differing(own[name], head)]
            if differing(head, mains):
                changes.applied[name] = head
        else:  # it may have been both renamed and changed
            candidates = (differing(each, old) for each in added if name in before)
            refused = min(candidates, key=len, default=[])
        if refused:
            changes.refused[name] = [key.replace("_", "-") for key in refused]
    return changes


def mark_unapplied(measurement: Measurement, reasons: Mapping[str, str]) -> None:
    """Make the rows incomparable. `reasons` are by suite."""
    targets = (each.target for each in measurement.head.benchmarks)
    measurement.obstacles += (Obstacle(t, reasons[t.suite]) for t in targets if t.suite in reasons)
    measurement.doubts += (f"T{why[1:]}." for why in dict.fromkeys(reasons.values()))


def incomparable_as_a_whole(config: Config, suites: Iterable[str]) -> set[str]:
    """Those of `suites` that can pass without a compared row."""
    return {s for s in suites if config.owes_kernels(s) or config.suites[s].baseline == "none"}


def is_like_any(runner: Runner, others: Iterable[Runner]) -> bool:
    return any(not differing(runner, other) for other in others)


def _applied(own: Runner, old: Runner, mains: Runner) -> Runner:
    takes_image = own.image != old.image and same_repository(own.image, mains.image)
    env = own.env
    if _value(old, "env") != _value(mains, "env"):
        edited = {name for name, _ in own.env.items() ^ old.env.items()}
        both = mains.env | {name: value for name, value in own.env.items() if name in edited}
        env = {name: v for name, v in both.items() if name in own.env or name not in edited}
    return mains.model_copy(update={"image": (own if takes_image else mains).image, "env": env})


def differing(one: Runner, other: Runner) -> list[str]:
    keys = (key for key in Runner.model_fields if key not in _HARMLESS)
    return [key for key in keys if _value(one, key) != _value(other, key)]


def _value(runner: Runner, key: str) -> object:
    """The order of variables counts, since each may use those before it."""
    return list(runner.env.items()) if key == "env" else getattr(runner, key)
