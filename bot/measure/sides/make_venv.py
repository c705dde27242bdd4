"""Make a virtual environment that sees this Python's packages behind its own.

A script for the project's Python, which may be older than benchbot's: `python3 make_venv.py DIR`.
`--system-site-packages` would not do. It passes over a Python that is itself in a virtual
environment, as torch's is in ROCm's images, and it leaves `pytest` running outside.
"""

import site
import sys
import venv
from importlib.metadata import distributions
from importlib.util import find_spec
from pathlib import Path

# An editable install's finder comes last by default, and would lose to the image's own copy.
# Only the side's own moves up: Python reads this file twice, and by then has the image's too.
EDITABLE_FIRST = (
    "import sys; sys.meta_path.sort(key=lambda finder: not ('editable' in finder.__module__ and "
    "getattr(sys.modules.get(finder.__module__), '__file__', '').startswith(sys.prefix + '/')))\n"
)

SCRIPT = """\
#!/usr/bin/env python3
import sys
from {module} import {name}
if __name__ == "__main__":
    sys.exit({call}())
"""


def main(folder: Path) -> None:
    venv.create(folder, symlinks=True, with_pip=find_spec("pip") is None)
    user = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    outer = [f"import site; site.addsitedir({path!r})\n" for path in user + site.getsitepackages()]
    packages = next(folder.glob("lib/python*/site-packages"))
    # .pth files are read in name order, and this one must follow the side's own.
    (packages / "~benchbot.pth").write_text(EDITABLE_FIRST + "".join(outer))
    for distribution in distributions():
        for entry in distribution.entry_points:
            if entry.group == "console_scripts":
                add_script(folder / "bin" / entry.name, entry.value)


def add_script(path: Path, target: str) -> None:
    module, _, call = target.partition("[")[0].replace(" ", "").partition(":")
    if call and not path.exists():
        path.write_text(SCRIPT.format(module=module, name=call.partition(".")[0], call=call))
        path.chmod(0o755)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
