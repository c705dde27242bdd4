"""Running a build so that ccache and sccache give only the objects that the compiler would make."""

import sys
from pathlib import Path

#: For every command that is not run under `build_prefix`, since a launch may compile too.
NO_COMPILER_CACHE = {"CCACHE_DISABLE": "1", "SCCACHE_RECACHE": "1"}

_PACKAGE = Path(__file__).parents[2]


def build_prefix(
    side_root: Path,
    cache: Path | None,
    *,
    rebuild: bool,
    python: str = sys.executable,
    package: Path = _PACKAGE,
) -> list[str]:
    """What goes before a build's argv. Every path is the one that the build sees.

    With no `cache` folder, no compiler cache is switched on, but one that the build calls is safe.
    """
    script = package / "measure/cache/around_build.py"
    mode = "rebuild" if rebuild else "reuse"
    return [python, "-IS", str(script), str(side_root), str(cache or ""), mode]
