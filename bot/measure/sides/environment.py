"""The environment of a side's commands."""

import glob
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from bot.config.fields import variables_in
from bot.measure.sides.folders import Folders
from bot.text import expand

# Tokens, the files through which a step talks to Actions, and whatever points git elsewhere.
_WITHHELD = re.compile(
    r"(GITHUB|GH|ACTIONS|BENCHBOT)_.*|INPUT_(.*[-_])?TOKEN|BENCHMARK_FILTER|OLDPWD"
    r"|GIT_(CONFIG_(COUNT|KEY_.*|VALUE_.*|PARAMETERS)|ASKPASS|DIR|WORK_TREE|INDEX_FILE)"
)

# These default to a place under HOME or TMPDIR. An image or host that sets one would give both
# sides one cache, and base would load head's kernels.
_CACHES = (
    *("TRITON_CACHE_DIR", "TRITON_HOME", "TORCH_EXTENSIONS_DIR", "TORCHINDUCTOR_CACHE_DIR"),
    *("MIOPEN_CUSTOM_CACHE_DIR", "MIOPEN_USER_DB_PATH", "AMD_COMGR_CACHE_DIR", "SYCL_CACHE_DIR"),
    *("CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "NUMBA_CACHE_DIR", "PYTHONPYCACHEPREFIX"),
    *("AITER_JIT_DIR", "AITER_ROOT_DIR", "FLASHINFER_WORKSPACE_BASE", "SGLANG_DG_CACHE_DIR"),
    *("TILELANG_CACHE_DIR", "CUTE_DSL_CACHE_DIR", "FLYDSL_RUNTIME_CACHE_DIR", "TVM_FFI_CACHE_DIR"),
    *("WARP_CACHE_PATH", "PYCUDA_CACHE_DIR", "POCL_CACHE_DIR", "OCCA_CACHE_DIR"),
    *("CARGO_TARGET_DIR", "XDG_DATA_HOME", "XDG_STATE_HOME", "TMP", "TEMP"),
    *("PYTHONUSERBASE", "VLLM_CACHE_ROOT"),
)
#: So do those of any library whose name says that it holds compiled code, not downloads.
_CODE_CACHE = re.compile(r"(\w+_)?(JIT|KERNEL|COMPILE|COMPILATION)_CACHE_(DIR|PATH|ROOT)")

# What tools keep in the real HOME and cannot work without: a private index, and toolchains.
_SETTINGS = {
    "PIP_CONFIG_FILE": (".config/pip/pip.conf", ".pip/pip.conf"),
    "UV_CONFIG_FILE": (".config/uv/uv.toml",),
    "RUSTUP_HOME": (".rustup",),
}

# Variables that differ from job to job or from terminal to terminal, and steer no compiler.
_PASSING = re.compile(
    r"_|PWD|HOME|SHLVL|HOSTNAME|TMPDIR|COLUMNS|LINES|DISPLAY|WINDOWID|STY|LS_COLORS|CI"
    r"|INVOCATION_ID|JOURNAL_STREAM|SYSTEMD_EXEC_PID|MEMORY_PRESSURE_\w+|GPU_DEVICE_ORDINAL"
    r"|(RUNNER|XDG|SSH|DBUS|TERM|TMUX|VSCODE|SLURM|KUBERNETES|CCACHE|SCCACHE)(_\w+)?"
    r"|\w+_(VISIBLE_DEVICES|TOKEN)|(PIP|UV)_CACHE_DIR"
)


def inheritable(environ: Mapping[str, str], *, has_home: bool) -> dict[str, str]:
    """What commands get of a place's variables. `has_home`: its HOME is this machine's user's."""
    kept = {name: value for name, value in environ.items() if not _WITHHELD.fullmatch(name)}
    for name, places in _SETTINGS.items() if has_home else ():
        for path in (Path(environ.get("HOME", "/"), place) for place in places):
            if os.access(path, os.R_OK):
                kept.setdefault(name, str(path))
    return kept


def steering(env: Mapping[str, str]) -> dict[str, str]:
    """The variables that could affect a build's output."""
    return {name: value for name, value in env.items() if not _PASSING.fullmatch(name)}


def user_bases(environ: Mapping[str, str], *, has_home: bool) -> list[str]:
    """Globs for where `pip install --user` has installed. Any user may have made an image."""
    if base := environ.get("PYTHONUSERBASE"):
        return [glob.escape(base)]
    homes = [glob.escape(environ.get("HOME", "/"))] if has_home else ["/root", "/home/*"]
    return [f"{home}/.local" for home in homes]


def private_folders(names: Iterable[str]) -> list[str]:
    """The variables in which the sides must differ."""
    return ["HOME", "XDG_CACHE_HOME", *filter(_is_cache, names)]


def _is_cache(name: str) -> bool:
    return name in _CACHES or bool(_CODE_CACHE.fullmatch(name))


def private_caches(inherited: Mapping[str, str], folders: Folders) -> dict[str, Path]:
    caches = {name: folders.cache / name.lower() for name in inherited if _is_cache(name)}
    return caches | (
        {"PYTHONUSERBASE": folders.home / ".local"} if "PYTHONUSERBASE" in caches else {}
    )


def apart(inherited: Mapping[str, str], folders: Folders) -> dict[str, str]:
    """`inherited`, with every place that a command writes to moved into `folders`."""
    own = {
        **private_caches(inherited, folders),
        "HOME": folders.home,
        "TMPDIR": folders.tmp,
        "XDG_CACHE_HOME": folders.cache,
        "BENCHBOT_INPUT": folders.input,
    }
    return {**inherited, **{name: str(folder) for name, folder in own.items()}}


def layered(env: Mapping[str, str], *levels: Mapping[str, str]) -> dict[str, str]:
    """Apply the levels in order. Each may expand variables from the earlier ones."""
    result = dict(env)
    for level in levels:
        for name, value in level.items():
            result[name] = expand(value, result)
    return result


def overridden(
    env: Mapping[str, str], levels: Sequence[Mapping[str, str]], last: Mapping[str, str]
) -> dict[str, str]:
    """Apply the levels, then `last`. Where possible, the levels expand with `last`'s values.

    Otherwise `LIB: lib$ADAPTER.so` would keep the default adapter whatever `last` says.
    """
    defined = set(last).union(*levels)
    early = {name: value for name, value in last.items() if not variables_in(value) & defined}
    later = ({k: v for k, v in level.items() if k not in early} for level in (*levels, last))
    return layered(env, early, *later)


def activated(env: Mapping[str, str], venv: Path) -> dict[str, str]:
    return {**env, "VIRTUAL_ENV": str(venv), "PATH": f"{venv / 'bin'}:{env.get('PATH', '')}"}
