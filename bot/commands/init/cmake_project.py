"""Finding a CMake project's benchmark programs: from CMake itself, or else from its lists."""

import shlex
from collections.abc import Callable
from pathlib import PurePosixPath

from bot.commands.init.ask_cmake import NoAnswerError, ask_cmake
from bot.commands.init.cmake_lists import CMakeLists
from bot.commands.init.sources import (
    MOST_BENCHMARKS,
    DetectedSuite,
    Sources,
    run_keys,
    sounds_like_a_benchmark,
)

Benchmarks = dict[str, dict[str, str]]
_FOR_THE_GPU = '${BENCHBOT_GPU_ARCH:+"-DCMAKE_HIP_ARCHITECTURES=$BENCHBOT_GPU_ARCH"}'


def detect_cmake(
    sources: Sources, note: Callable[[str], None], *, hip: bool
) -> DetectedSuite | None:
    """Calls `note` for each guess, and for each target that is left out."""
    lists = CMakeLists(sources)
    tops = (top for top in lists.tops() if sounds_like_a_benchmark(lists.text(top)))
    attempts = ((top, _find(sources, lists, top, note)) for top in tops)
    top, found = next((each for each in attempts if each[1]), (PurePosixPath(), Benchmarks()))
    for target, folder in lists.google_benchmarks().items():
        if target not in found:
            note(f"Left out {target} in {folder}: it is not added, or an option switches it off.")
    if rest := list(found)[MOST_BENCHMARKS:]:
        note(f"Left out {rest[0]} and all after it. A `matrix` with `files` finds every program.")
    shown = dict(list(found.items())[:MOST_BENCHMARKS])
    return _suite(lists, top, shown, hip=hip) if found else None


def _find(
    sources: Sources, lists: CMakeLists, top: PurePosixPath, note: Callable[[str], None]
) -> Benchmarks:
    try:
        return _asked(sources, top, _options(lists, top))
    except NoAnswerError as error:
        found = _guessed(lists, top)
        outcome = "its targets are a guess" if found else "it may have more benchmarks"
        note(f"Unsure: CMake could not configure {top / 'CMakeLists.txt'}, so {outcome}. {error}")
        return found


def _options(lists: CMakeLists, top: PurePosixPath) -> list[str]:
    return ["-DCMAKE_BUILD_TYPE=Release", *(f"-D{name}=ON" for name in lists.switches(top))]


def _asked(sources: Sources, top: PurePosixPath, options: list[str]) -> Benchmarks:
    programs = ask_cmake(sources.root, top, options)
    chosen = [each for each in programs if each.google_benchmark]
    return {
        each.target: run_keys(shlex.quote(each.path), google_benchmark=each.google_benchmark)
        for each in chosen or [each for each in programs if sounds_like_a_benchmark(each.path)]
    }


def _guessed(lists: CMakeLists, top: PurePosixPath) -> Benchmarks:
    text = lists.text(top)
    moved = any(word in text for word in ("OUTPUT_DIRECTORY", "EXECUTABLE_OUTPUT_PATH"))
    found = {}
    for target, folder in lists.google_benchmarks(lists.under(top)).items():
        if moved or not folder.is_relative_to(top):
            command = f'"$(find . -type f -name {target} -perm -u+x | head -n 1)"'
        else:
            command = shlex.quote(str("build" / folder.relative_to(top) / target))
        found[target] = run_keys(command, google_benchmark=True)
    return found


def _suite(lists: CMakeLists, top: PurePosixPath, found: Benchmarks, *, hip: bool) -> DetectedSuite:
    configure = shlex.join(["cmake", "-S", str(top), "-B", "build", *_options(lists, top)])
    build = f'cmake --build build -j "$(nproc)" --target {shlex.join(found)}'
    timed = any("format" in keys for keys in found.values())
    return DetectedSuite(
        "cpp",
        f"CMake targets that {'sound like benchmarks' if timed else 'link Google Benchmark'}",
        [f"{configure} {_FOR_THE_GPU}" if hip else configure, build],
        found,
        cmake=lists.minimum(top),
    )
