"""What the base branch has added to a suite's benchmarks and kernels since the branch point."""

from collections.abc import Sequence
from typing import TypeVar

from bot.config import Benchmark, Suite
from bot.config.matrix import Files, Matrix, file_globs, variants_of
from bot.errors import InputError

T = TypeVar("T")

#: New variants may need a new command, so these come with them.
_LAUNCH = ("run", "server", "env", "results", "format", "timeout")


def additions(own: Suite, before: Suite | None, theirs: Suite) -> dict[str, Benchmark]:
    """The benchmarks that are new in `theirs` or have grown there, as `own` gets them.

    What `own` has removed stays removed.
    """
    old, found = before.benchmarks if before else {}, {}
    for name, new in theirs.benchmarks.items():
        mine = own.benchmarks.get(name)
        if name not in old and not mine:
            found[name] = new
        elif name in old and mine and _has_grown(old[name], new):
            try:
                found[name] = _merged(mine, old[name], new)
            except ValueError:
                raise InputError(
                    "this pull request and its base branch have both changed the benchmark "
                    f"{name}, in ways that cannot be combined; update the branch"
                ) from None
    return found


def added_kernels(own: Suite, before: Suite, theirs: Suite) -> list[str] | bool:
    """`kernels` as `own` gets it, if `theirs` covers more files than before. Otherwise False."""
    mine, old, new = (True if e.kernels is None else e.kernels or [] for e in (own, before, theirs))
    if not isinstance(mine, list) or not isinstance(old, list) or (old and not mine):
        return False
    if not isinstance(new, list):
        return new
    return _extended(mine, old, new) if set(new) > set(old) else False


def _has_grown(old: Benchmark, new: Benchmark) -> bool:
    """A glob that replaces another follows files that have moved, and adds nothing."""
    known = _combinations(old.matrix)
    return _globs(new) > _globs(old) or any(c not in known for c in _combinations(new.matrix))


def _globs(benchmark: Benchmark) -> set[str]:
    return set(benchmark.sizes).union(*file_globs(benchmark.matrix).values())


def _combinations(matrix: Matrix) -> list[dict[str, str]]:
    return [each.env for each in variants_of(matrix, dict.fromkeys(file_globs(matrix), ("",)))]


def _merged(own: Benchmark, old: Benchmark, new: Benchmark) -> Benchmark:
    """Raises ValueError if the two changes make no valid benchmark together."""
    update = {key: getattr(new, key) for key in _LAUNCH if getattr(own, key) == getattr(old, key)}
    update["matrix"] = _matrix(own.matrix, old.matrix, new.matrix)
    update["sizes"] = _extended(own.sizes, old.sizes, new.sizes)
    return Benchmark.model_validate_json(own.model_copy(update=update).model_dump_json())


def _matrix(own: Matrix, old: Matrix, new: Matrix) -> Matrix:
    if own == old:
        return new
    if new in (old, own):
        return own
    if isinstance(own, dict) and isinstance(old, dict) and isinstance(new, dict):
        added = {name: values for name, values in new.items() if name not in old}
        shared = (name for name in own if name in new)
        return own | added | {n: _values(own[n], old.get(n, []), new[n]) for n in shared}
    if any(map(file_globs, (own, old, new))):
        raise ValueError("a list of combinations cannot hold `files`")
    return _extended(_combinations(own), _combinations(old), _combinations(new))


def _values(
    own: list[str] | Files, old: list[str] | Files, new: list[str] | Files
) -> list[str] | Files:
    if old in (own, new):
        return new if own == old else own
    known = old.files if isinstance(old, Files) else old
    if isinstance(own, Files) and isinstance(new, Files):
        return Files(files=_extended(own.files, known, new.files))
    if isinstance(own, Files) or isinstance(new, Files):
        raise ValueError("a variable cannot have both values and `files`")
    return _extended(own, known, new)


def _extended(own: Sequence[T], old: Sequence[T], new: Sequence[T]) -> list[T]:
    if own == old:
        return list(new)
    return [*own, *(each for each in new if each not in old and each not in own)]
