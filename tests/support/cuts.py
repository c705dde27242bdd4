"""Ending a measurement at a chosen step: any set-up, build or launch."""

from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pytest

from bot.measure import shell
from bot.measure.interrupts import DeadlineError
from bot.measure.process import Finished


class Killed(BaseException):
    pass


@dataclass
class Cut:
    #: `deadline`, `cancel`, `kill`, or `failure` of that command.
    how: str
    #: Which of the commands that hold `within`, from 0.
    step: int
    within: str = ""
    struck: bool = False


@contextmanager
def cutting(cut):
    real, seen = shell.run_process, []

    def run_process(argv, *args, **options):
        if cut.within in argv[-1]:
            seen.append(argv)
        if cut.struck and cut.how == "deadline":
            raise DeadlineError
        if cut.struck or len(seen) <= cut.step:
            return real(argv, *args, **options)
        cut.struck = True
        if cut.how == "failure":
            return Finished("exit status 1", 0.0, "", "")
        raise {"deadline": DeadlineError, "cancel": KeyboardInterrupt, "kill": Killed}[cut.how]

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(shell, "run_process", run_process)
        yield cut
