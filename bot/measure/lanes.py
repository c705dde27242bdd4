"""Running several benchmarks at once, each in a lane: some GPUs, and a worker on each side."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from enum import Enum, auto
from itertools import count

from bot.devices import Device, Pool
from bot.measure.claims import Claims
from bot.measure.progress import Progress
from bot.measure.sides.side import Side
from bot.results import SideName

Sides = Mapping[SideName, Side]

#: How often a job that has work for another card looks for one.
_POLL_SECONDS = 0.1


class Outcome(Enum):
    WORKED = auto()
    FAILED = auto()
    #: The task failed, and so did a control launch on the same card.
    CARD_IN_DOUBT = auto()


def failure_on(sides: Sides) -> Outcome:
    """The outcome of a task in which a launch that should work has failed."""
    return Outcome.CARD_IN_DOUBT if sides["head"].shell.device.gpus else Outcome.FAILED


@dataclass(eq=False)
class _Lane:
    number: int
    device: Device
    sides: Sides
    #: It gets no new work until another lane has tried what failed on it.
    in_doubt: bool = False

    @property
    def name(self) -> str:
        return f"GPU {', '.join(map(str, self.device.numbers))}"


@dataclass(eq=False)
class Task:
    title: str
    claims: Claims
    #: Runs in a thread of its own. It starts afresh if it is called again.
    work: Callable[[Sides], Outcome]
    #: Called in the main thread, once the outcome is final.
    done: Callable[[], None] = lambda: None
    #: Tests the card that it failed on, once it has worked on another. By default, `work` does.
    control: Callable[[Sides], Outcome] | None = None
    #: The GPUs that it runs on if the job can have them.
    home: Sequence[int] = ()
    failed_on: _Lane | None = None
    worked_elsewhere: bool = False


class Lanes:
    def __init__(self, sides: Sides, pool: Pool, progress: Progress) -> None:
        self.pool = pool
        self._sides, self._progress = sides, progress
        self._lanes: list[_Lane] = []
        self._waiting: list[Task] = []
        self._running: dict[Future[Outcome], tuple[Task, _Lane]] = {}

    def run(self, tasks: Iterable[Task]) -> None:
        """Start the tasks in order, as their claims allow. No card is held afterwards.

        If it raises, the cards stay held until the pool closes, after the sides' processes end.
        """
        self._waiting = list(tasks)
        with ThreadPoolExecutor(2 * self.pool.width) as threads:
            try:
                while self._waiting or self._running:
                    self._step(threads)
            except BaseException:
                self._interrupt()
                raise
        self._give_back_idle()

    @contextmanager
    def one(self, seconds: float) -> Iterator[Sides]:
        """For launches from the main thread. Raises GpuWaitError after `seconds`."""
        device = self.pool.take(seconds)
        yield {name: side.in_lane(0, device) for name, side in self._sides.items()}
        self.pool.give_back(device)

    def _step(self, threads: ThreadPoolExecutor) -> None:
        wants_a_card = False
        for task in self._startable():
            home = self._home_of(task)
            if home and home not in self._idle():
                continue
            if lane := home or self._lane_for(task):
                self._waiting.remove(task)
                self._running[threads.submit(task.work, lane.sides)] = task, lane
            elif wants_a_card := not task.failed_on:
                break
        self._give_back_idle()
        if not self._running:  # no other card is available, so the failures are final
            for task in [each for each in self._waiting if each.failed_on]:
                self._waiting.remove(task)
                self._settle(task, blames_card=False)
            return
        looks = wants_a_card or any(each.failed_on for each in self._waiting)
        for future in wait(self._running, _POLL_SECONDS if looks else None, FIRST_COMPLETED).done:
            self._end(*self._running.pop(future), future.result(), threads)

    def _startable(self) -> Iterator[Task]:
        """A task also waits for the earlier ones that it clashes with, so that none starves."""
        ahead = {task.claims for task, _ in self._running.values()}
        for task in list(self._waiting):
            if not any(task.claims.clash(each) is not None for each in ahead):
                yield task
            ahead.add(task.claims)

    def _home_of(self, task: Task) -> _Lane | None:
        """It may be busy. None if the task has no home, or the job cannot have that now."""
        if not task.home or task.failed_on:
            return None
        trusted = [lane for lane in self._lanes if not lane.in_doubt]
        if held := next((e for e in trusted if e.device.numbers == list(task.home)), None):
            return held
        spare = [lane for lane in self._idle() if lane in trusted]
        is_full = len(trusted) >= self.pool.width
        if (is_full and not spare) or not (device := self.pool.take_if_free(task.home)):
            return None
        if is_full:  # only now, or another job could take the card that this one still needs
            self._give_back(spare[0])
        return self._add(device)

    def _lane_for(self, task: Task) -> _Lane | None:
        idle = [lane for lane in self._idle() if lane is not task.failed_on]
        trusted = [lane for lane in self._lanes if not lane.in_doubt]
        if ready := next((lane for lane in idle if lane in trusted), None):
            return ready
        if len(trusted) < self.pool.width and (new := self._open()):
            return new
        # If every lane is in doubt, retry on one of them: the benchmark may fail everywhere.
        return idle[0] if idle and task.failed_on and not trusted else None

    def _open(self) -> _Lane | None:
        """Only a job that holds no card waits for one, so two jobs never wait for each other."""
        seconds = self._sides["head"].shell.deadline.seconds_left
        return self._add(self.pool.take_if_free() if self._lanes else self.pool.take(seconds))

    def _add(self, device: Device | None) -> _Lane | None:
        if not device:
            return None
        used = {lane.number for lane in self._lanes}
        number = next(each for each in count(1) if each not in used)
        sides = {name: side.in_lane(number, device) for name, side in self._sides.items()}
        self._lanes.append(_Lane(number, device, sides))
        return self._lanes[-1]

    def _end(self, task: Task, lane: _Lane, outcome: Outcome, threads: ThreadPoolExecutor) -> None:
        first = task.failed_on
        if task.worked_elsewhere:
            self._settle(task, blames_card=outcome is not Outcome.WORKED)
        elif outcome is Outcome.CARD_IN_DOUBT and not first:
            self._progress.say(f"{task.title}: failed on {lane.name}; trying another")
            task.failed_on, lane.in_doubt = lane, True
            self._waiting.insert(0, task)
        elif outcome is Outcome.WORKED and first and first in self._idle():
            # The cause may have passed meanwhile, as when an earlier benchmark's file has come.
            task.worked_elsewhere = True
            self._running[threads.submit(task.control or task.work, first.sides)] = task, first
        else:
            self._settle(task, blames_card=False)

    def _settle(self, task: Task, *, blames_card: bool) -> None:
        if lane := task.failed_on:
            lane.in_doubt = False
            if blames_card:
                self._lanes.remove(lane)
                addresses = dict.fromkeys(gpu.card.address for gpu in lane.device.gpus)
                self.pool.warn(
                    f"{task.title} failed on {lane.name} ({', '.join(addresses)}) "
                    "and worked on another, so that card may be faulty and was not used again"
                )
                self.pool.retire(lane.device)
        task.done()

    def _idle(self) -> list[_Lane]:
        busy = [lane for _, lane in self._running.values()]
        return [lane for lane in self._lanes if lane not in busy]

    def _give_back_idle(self) -> None:
        for lane in self._idle():
            if not lane.in_doubt:
                self._give_back(lane)

    def _give_back(self, lane: _Lane) -> None:
        self._lanes.remove(lane)
        self.pool.give_back(lane.device)

    def _interrupt(self) -> None:
        for lane in self._lanes:
            lane.device.cancelled = True
            for side in lane.sides.values():
                side.place.interrupt()
