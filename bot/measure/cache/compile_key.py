"""The key of one compilation: a digest of all that goes into its object.

    ccache COMPILER ARGS...             in place of ccache's preprocessor run
    sccache SCCACHE COMPILER ARGS...    in place of sccache

The compiler driver is asked which programs it would run. That shows what variables, wrappers and
config files add, and each pass over the source: the host's, and one for each GPU target.
The key covers those commands, the files that they name, and what each pass reads and makes of it.

It runs where the build does, once for each file, so it imports little, and no other package.
"""

# Paths here are bytes, which pathlib does not take.
# ruff: noqa: PTH100, PTH113, PTH116, PTH123

import hashlib
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from bot.measure.cache import header_search
from bot.measure.cache.header_search import Search, UnknownSearchError
from bot.measure.cache.pass_notes import PassNote

#: Options with which a compiler reads files that neither its commands nor its passes name.
_HIDDEN_INPUTS = re.compile(
    r"-(fmodule|fprebuilt-module|fprofile-|fauto-profile|fbranch-prob|fplugin|fpass-plugin|load$"
    r"|emit-pch|include-pch|-output-pch)"
)
#: The same in the source: the assembler's own includes, and gcc's precompiled headers.
_HIDDEN_IN_SOURCE = re.compile(rb"\.inc(?:bin|lude)\b"), re.compile(rb"#pragma GCC pch_preprocess")
#: Names that differ from call to call and change no code. CMake's trials run in random folders.
_PASSING = r"tmpxft_\w+|^-cuid=.*|^-f(debug|coverage)-compilation-dir=.*"
_ACTIONS = {"-c", "-E", "-S", "-P", "-emit-obj", "-emit-llvm", "-emit-llvm-bc"}
_WORD = re.compile(r'"((?:[^"\\]|\\.)*)"|(\S+)')
_ENTERED_FILE = re.compile(rb'\n# 1 "([^<].*)" 1')
#: A larger file outside the side's folder is part of a toolchain, and known by its size and time.
_LARGEST_READ = 1 << 20


class NoKeyError(Exception):
    """What goes into the object cannot be known."""


class Key:
    def __init__(self, root: str, scratch: str, *, any_folder: bool) -> None:
        """With `any_folder`, sources may match those of a side that has another `root`."""
        self._root, self._scratch, self._any_folder = os.fsencode(root), scratch, any_folder
        self._passing = re.compile(rf"{re.escape(scratch)}[^,]*|{_PASSING}")
        self._files: dict[bytes, bytes] = {}
        self._programs: set[str] = set()
        self.digest = hashlib.sha256()

    def add_compilation(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        compiler, *arguments = _without_outputs(command)
        env = {**env, "TMPDIR": self._scratch, "CCACHE_DISABLE": "1"}
        self._add_program(compiler, env)
        call = [compiler, *arguments, "-c", "-o", f"{self._scratch}/object.o"]
        if "nvcc" not in compiler.rpartition("/")[2]:
            plan = subprocess.run([*call, "-###"], env=env, stdout=DEVNULL, stderr=PIPE)
            if plan.returncode == 0:
                self._add_plan(os.fsdecode(plan.stderr), env)
                return
        plan = subprocess.run([*call, "--dryrun"], env=env, capture_output=True, check=True)
        self._add_nvcc_plan(os.fsdecode(plan.stderr), env)

    def _add_plan(self, plan: str, env: Mapping[str, str]) -> None:
        """That of gcc or clang, where each command is an indented line."""
        passes = 0
        for line in re.findall(r"^ (?!\(in-process\))(\S.*)", plan, re.MULTILINE):
            job = [bare or re.sub(r"\\(.)", r"\1", quoted) for quoted, bare in _WORD.findall(line)]
            self._add_job(job, env)
            if job[0].endswith(("/cc1", "/cc1plus")):
                whole = [*job, "-fno-working-directory", "-fpch-preprocess"]
                self._add_libraries(job[0], env)
                self._add(self._digest_of_pass(self._preprocess(whole, env)[0]))
                passes += 1
            elif job[1:2] == ["-cc1"] and not job[-1].startswith(self._scratch):
                self._add_libraries(job[0], env)
                self._add(self._clang_pass(job, env))
                passes += 1
        if not passes:
            raise NoKeyError

    def _add_nvcc_plan(self, plan: str, env: dict[str, str]) -> None:
        """nvcc prints a shell script, in which the host's compiler makes each pass."""
        passes = 0
        for line in re.findall(r"^#\$ (.*)", plan, re.MULTILINE):
            if setting := re.fullmatch(r"(\w+)=(.*)", line):
                env[setting[1]] = setting[2]
                continue
            job = shlex.split(line.replace("$CICC_PATH", env.get("CICC_PATH", "")))
            if job[0] not in ("rm", "--"):
                self._add_job(job, env)
            if "-E" in job:
                self.add_compilation(job, env)
                passes += 1
        if not passes:
            raise NoKeyError

    def _add_job(self, job: Sequence[str], env: Mapping[str, str]) -> None:
        self._add_program(job[0], env)
        for word in job:
            if _HIDDEN_INPUTS.match(word):
                raise NoKeyError
            lasting = self._lasting(word)
            self._add(self._rootless(lasting))
            for part in lasting, *re.split(rb"[=,@]", lasting):
                if os.path.isfile(part):
                    self._add(self._digest_of_file(part))

    def _clang_pass(self, job: Sequence[str], env: Mapping[str, str]) -> bytes:
        """Its digest, which an earlier build's note gives if no header has changed or appeared."""
        if not (notes := env.get("BENCHBOT_PASS_NOTES")):
            return self._digest_of_pass(self._preprocess(job, env)[0])
        words = [self._lasting(word) for word in _without_outputs(job)]
        name = _digest_of(map(self._rootless, words)).hex()
        note = PassNote(f"{notes}/{name}", self._root, self._state)
        if "CCACHE_RECACHE" not in env and (digest := note.recall()):
            return digest
        text, messages = self._preprocess([*job, *header_search.OPTIONS], env)
        plain = header_search.PRINTED_INCLUDE.sub(b"", text)
        digest = self._digest_of_pass(plain)
        if self._root not in self._in_any_folder(plain):
            with suppress(UnknownSearchError, OSError):
                note.keep(digest, header_search.search_of(words, text, messages))
        return digest

    def _state(self, search: Search) -> bytes:
        """Of the commands so far, and of the files that a search finds now."""
        files = (self._rootless(path) + self._digest_of_file(path) for path in search.found())
        return _digest_of([self.digest.digest(), bytes([self._any_folder]), *sorted(files)])

    def _preprocess(self, job: Sequence[str], env: Mapping[str, str]) -> tuple[bytes, bytes]:
        command = [*_without_outputs(job), "-E"]
        done = subprocess.run(command, env=env, capture_output=True, check=True)
        return b"\n" + done.stdout, b"\n" + done.stderr

    def _digest_of_pass(self, text: bytes) -> bytes:
        if any(sign.search(text) for sign in _HIDDEN_IN_SOURCE):
            raise NoKeyError
        # The text is not enough: it leaves the macro in `#pragma unroll DEPTH` as it is.
        read = map(header_search.unescaped, dict.fromkeys(_ENTERED_FILE.findall(text)))
        return _digest_of([*map(self._digest_of_file, read), self._in_any_folder(text)])

    def _in_any_folder(self, text: bytes) -> bytes:
        # These put a file's path into the object, and not into the text.
        if self._any_folder and not re.search(rb"__builtin_(FILE|source_location)", text):
            return re.sub(rb'(\n# \d+ ")' + re.escape(self._root), rb"\1", text)
        return text

    def _add_program(self, name: str, env: Mapping[str, str]) -> None:
        if not (path := shutil.which(name, path=env.get("PATH"))):
            raise NoKeyError
        self._add(self._digest_of_file(os.fsencode(path)))

    def _add_libraries(self, program: str, env: Mapping[str, str]) -> None:
        """Most of clang can be in libLLVM."""
        if program not in self._programs:
            self._programs.add(program)
            listed = subprocess.run(["ldd", program], env=env, capture_output=True).stdout
            for library in re.findall(rb"(/.*) \(0x", listed):
                self._add(self._digest_of_file(library))

    def _digest_of_file(self, path: bytes) -> bytes:
        if path not in self._files:
            status = os.stat(path)
            if status.st_size > _LARGEST_READ and not os.path.abspath(path).startswith(self._root):
                content = b"%d %d" % (status.st_size, status.st_mtime_ns)
            else:
                with open(path, "rb") as file:
                    content = self._rootless(file.read())
            self._files[path] = _digest_of([content])
        return self._files[path]

    def _lasting(self, word: str) -> bytes:
        """Without the parts that differ from one call to the next."""
        return os.fsencode(self._passing.sub("", word))

    def _rootless(self, text: bytes) -> bytes:
        """Strip the side's path. If it affects the code, the preprocessed text still has it."""
        return text.replace(self._root, b"\0")

    def _add(self, part: bytes) -> None:
        self.digest.update(hashlib.sha256(part).digest())


def _digest_of(parts: Iterable[bytes]) -> bytes:
    return hashlib.sha256(b"".join(hashlib.sha256(part).digest() for part in parts)).digest()


def _without_outputs(command: Sequence[str]) -> Iterator[str]:
    """Without the options that say what to make, and where."""
    words = iter(command)
    for word in words:
        if word in ("-o", "-MF", "-MT", "-MQ"):
            next(words, None)
        elif word == "-mllvm" or (word.startswith("-X") and "=" not in word):
            yield from (word, next(words, ""))
        elif word not in _ACTIONS and word not in ("-MD", "-MMD", "-MP"):
            yield word


def key_of(command: Sequence[str], *, any_folder: bool) -> str | None:
    try:
        with tempfile.TemporaryDirectory() as scratch:
            key = Key(os.environ["BENCHBOT_SIDE_ROOT"], scratch, any_folder=any_folder)
            key.add_compilation(command, os.environ)
    except (NoKeyError, KeyError, OSError, ValueError, subprocess.CalledProcessError):
        return None
    return key.digest.hexdigest()


def _ccache_only_hashes() -> bool:
    """A build can switch on direct mode, in which ccache would note that a file has no headers."""
    with open(f"/proc/{os.getppid()}/cmdline", "rb") as file:
        if re.search(rb"\0(direct_mode|run_second_cpp)=", file.read()):
            return False
    settings = {"CCACHE_NODIRECT", "CCACHE_DIRECT", "CCACHE_NOCPP2"} & os.environ.keys()
    return settings == {"CCACHE_NODIRECT"}


def for_ccache(*command: str) -> int:
    """ccache hashes the output and the messages of this run. If it fails, ccache compiles."""
    if not _ccache_only_hashes():
        return 1
    # ccache has made the paths relative, where they may differ.
    if not (key := key_of(command, any_folder=False)):
        return 1
    print(key, file=sys.stderr)
    output = command[command.index("-o") + 1] if "-o" in command else sys.stdout.fileno()
    with open(output, "w") as file:
        print(f"#error benchbot's key {key} is not for compiling", file=file)
    return 0


def for_sccache(sccache: str, *command: str) -> int:
    env = dict(os.environ)
    if not command or command[0].startswith("-"):
        command = sccache, *command
    elif "-c" in command and (key := key_of(command, any_folder=True)):
        env["SCCACHE_C_CUSTOM_CACHE_BUSTER"] = key
        if "BENCHBOT_SCCACHE_READS" in env:
            env.pop("SCCACHE_RECACHE", None)
        command = sccache, *command
    for ignored_by_python in signal.SIGPIPE, signal.SIGXFSZ:
        signal.signal(ignored_by_python, signal.SIG_DFL)
    try:
        os.execvpe(command[0], command, env)
    except OSError as error:
        print(f"{command[0]}: {error.strerror}", file=sys.stderr)
        return 127


def main() -> None:
    sys.exit((for_ccache if sys.argv[1] == "ccache" else for_sccache)(*sys.argv[2:]))
