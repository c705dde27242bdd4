"""Starting the command in a new process that has its imports done, which is most of a short run.

Each process is forked from one that has only imported benchbot, so no test can affect another.
"""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

#: Python reads these as it starts, so a command that is given one must start cold.
READ_AT_START = ("PYTHON", "HOME", "LC_", "LANG", "TZ", "LD_")

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload([__name__, "tests.support.warm_imports"])


def run_warm(arguments, cwd, env):
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdout", "stderr")]
        process = _FORKS.Process(target=_main, args=(arguments, cwd or Path.cwd(), env, streams))
        process.start()
        process.join()
        printed = [stream.read_text() for stream in streams]
    return subprocess.CompletedProcess(arguments, process.exitcode, *printed)


def _main(arguments, cwd, env, streams):
    from bot.cli import main

    for descriptor, stream in enumerate(streams, start=1):
        os.dup2(os.open(stream, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir, sys.argv = None, ["benchbot", *arguments]
    main(prog_name="benchbot")
