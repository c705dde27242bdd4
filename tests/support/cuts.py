"""Ending a measurement at a chosen step: any set-up, build or launch."""

from contextlib import contextmanager, suppress
from dataclasses import dataclass

import pytest

from bot.measure.interrupts import DeadlineError
from bot.measure.places import commands
from bot.measure.places.place import Place
from bot.measure.places.process import Finished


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
    real, seen = Place.call, []

    def call(place, function, *args, **options):
        if function is not commands.run:
            return real(place, function, *args, **options)
        if cut.within in args[0][-1]:
            seen.append(args[0])
        if cut.struck and cut.how == "deadline":
            raise DeadlineError
        if cut.struck or len(seen) <= cut.step:
            return real(place, function, *args, **options)
        cut.struck = True
        if cut.how == "failure":
            return Finished("exit status 1", 0.0, "", "")
        raise {"deadline": DeadlineError, "cancel": KeyboardInterrupt, "kill": Killed}[cut.how]

    with pytest.MonkeyPatch.context() as patch, suppress(Killed):
        patch.setattr(Place, "call", call)
        yield cut
