"""The environment of a side's commands."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from string import Template

from bot.measure.folders import Folders

# Tokens, the files through which a step talks to Actions, and whatever points git elsewhere.
_WITHHELD = (
    *("GITHUB_", "GH_", "ACTIONS_", "INPUT_", "BENCHBOT_", "BENCHMARK_FILTER", "OLDPWD"),
    *("GIT_CONFIG_COUNT", "GIT_CONFIG_KEY_", "GIT_CONFIG_VALUE_", "GIT_CONFIG_PARAMETERS"),
    *("GIT_ASKPASS", "GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"),
)

# These default to a place under HOME or TMPDIR. An image or host that sets one would give both
# sides one cache, and base would load head's kernels.
_CACHES = (
    *("TRITON_CACHE_DIR", "TRITON_HOME", "TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR"),
    *("PYTORCH_KERNEL_CACHE_PATH", "JAX_COMPILATION_CACHE_DIR", "VLLM_CACHE_ROOT"),
    *("MIOPEN_CUSTOM_CACHE_DIR", "MIOPEN_USER_DB_PATH", "AMD_COMGR_CACHE_DIR", "SYCL_CACHE_DIR"),
    *("CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX"),
    *("CARGO_TARGET_DIR", "XDG_DATA_HOME", "XDG_STATE_HOME", "TMP", "TEMP"),
)
#: The variables in which the sides must differ.
PRIVATE_FOLDERS = ("HOME", "XDG_CACHE_HOME", *_CACHES)

# What tools keep in the real HOME and cannot work without: a private index, and toolchains.
_SETTINGS = {
    "PIP_CONFIG_FILE": (".config/pip/pip.conf", ".pip/pip.conf"),
    "UV_CONFIG_FILE": (".config/uv/uv.toml",),
    "RUSTUP_HOME": (".rustup",),
}


def inheritable(environ: Mapping[str, str]) -> dict[str, str]:
    kept = {name: value for name, value in environ.items() if not name.startswith(_WITHHELD)}
    for name, places in _SETTINGS.items():
        for path in (Path(environ.get("HOME", "/"), place) for place in places):
            if os.access(path, os.R_OK):
                kept.setdefault(name, str(path))
    return kept


def apart(inherited: Mapping[str, str], folders: Folders) -> dict[str, str]:
    """`inherited`, with every place that a command writes to moved into `folders`."""
    caches = {name: folders.cache / name.lower() for name in _CACHES if name in inherited}
    for cache in caches.values():
        cache.mkdir(parents=True, exist_ok=True)
    own = {
        **caches,
        "HOME": folders.home,
        "TMPDIR": folders.tmp,
        "XDG_CACHE_HOME": folders.cache,
        "BENCHBOT_INPUT": folders.input,
    }
    return {**inherited, **{name: str(folder) for name, folder in own.items()}}


def layered(env: Mapping[str, str], *levels: Mapping[str, str]) -> dict[str, str]:
    """Each level over the ones before it, whose variables it may use."""
    result = dict(env)
    for level in levels:
        for name, value in level.items():
            result[name] = expand(value, result)
    return result


def overridden(
    env: Mapping[str, str], levels: Sequence[Mapping[str, str]], last: Mapping[str, str]
) -> dict[str, str]:
    """`last` over the levels. They see its values in place of their own defaults, where they can.

    Otherwise `LIB: lib$ADAPTER.so` would keep the default adapter whatever `last` says.
    """
    defined = set(last).union(*levels)
    early = {name: value for name, value in last.items() if not variables_in(value) & defined}
    later = ({k: v for k, v in level.items() if k not in early} for level in (*levels, last))
    return layered(env, early, *later)


def variables_in(text: str) -> set[str]:
    return set(re.findall(r"\$\{?(\w+)", text))


def variables_behind(text: str, env: Mapping[str, str]) -> set[str]:
    """Those that the text names, and those that their values in `env` name in turn."""
    named: set[str] = set()
    fresh = variables_in(text)
    while fresh:
        named |= fresh
        fresh = {each for name in fresh for each in variables_in(env.get(name, ""))} - named
    return named


def expand(text: str, env: Mapping[str, str]) -> str:
    """`$NAME` and `${NAME}`, empty if unset as in a shell. `$$` is a dollar sign."""
    return Template(text).safe_substitute(defaultdict(str, env)) if "$" in text else text


def activated(env: Mapping[str, str], venv: Path) -> dict[str, str]:
    return {**env, "VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}:{env.get('PATH', '')}"}
