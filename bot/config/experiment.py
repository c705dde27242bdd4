"""Variables and images that are given for one run, and override the config's."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.config.images import check_image
from bot.errors import InputError
from bot.masking import mask_settings

_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=[^\0]*", re.ASCII)


@dataclass(frozen=True)
class Settings:
    """Those of one side."""

    env: dict[str, str] = field(default_factory=dict)
    image: str | None = None

    @classmethod
    def parse(cls, assignments: Sequence[str], image: str | None) -> "Settings":
        for each in assignments:
            if not _ASSIGNMENT.fullmatch(each):
                raise InputError(f"{each!r} is not NAME=VALUE")
        env = dict(each.split("=", 1) for each in assignments)
        return cls(env, None if image is None else check_image(image))

    def assignments(self, *others: "Settings") -> list[str]:
        """To be shown. A value may be a secret under the name that one of `others` gives it."""
        secrets = {f"{n}_{k}": v for n, each in enumerate(others) for k, v in each.env.items()}
        return [f"{name}={value}" for name, value in mask_settings(self.env, secrets).items()]


@dataclass(frozen=True)
class Experiment:
    base: Settings = Settings()
    head: Settings = Settings()

    def __bool__(self) -> bool:
        return self != Experiment()

    @property
    def images(self) -> list[str]:
        return [each.image for each in (self.base, self.head) if each.image]

    def words(self) -> list[str]:
        """The options that ask for it, to be shown."""
        words = []
        for side, settings in ("base", self.base), ("head", self.head):
            words += [f"--{side}-image", settings.image] if settings.image else []
            for assignment in settings.assignments(self.base, self.head):
                words += [f"--{side}-env", assignment]
        return words


def parse_versions(over_env: str | None, over_image: str | None) -> list[Settings]:
    """What a bisection goes through, from good to bad. Empty if it goes through commits."""
    if over_env and over_image:
        raise InputError("give over-env or over-image, not both")
    if not (over_env or over_image):
        return []
    name, equals, listed = over_env.partition("=") if over_env else ("", "", over_image or "")
    if over_env and not equals:
        raise InputError(f"{over_env!r} is not NAME=A,B,C")
    values = [each.strip() for each in re.split(r"[,\n]", listed) if each.strip()]
    if len(values) < 2:
        raise InputError("a bisection needs two values or more, from good to bad: A,B,C")
    if len(set(values)) < len(values):
        raise InputError("a value is listed twice; give each once, from good to bad")
    if over_env:
        return [Settings.parse([f"{name.strip()}={value}"], None) for value in values]
    return [Settings.parse([], value) for value in values]
