"""Which function a frame of py-spy's stands for."""

import json
import os

import pytest

from bot.measure.explain.tools import Site, py_spy
from bot.traces.host_loss import Measured, compare_samples

MODEL = """\
class Embed:
    def forward(self): ...
class Norm:
    @traced
    def forward(self):
        return rows.tolist()
first = lambda: "cuda"
"""


@pytest.fixture
def stack(tmp_path):
    def stack(*frames, source=MODEL):
        (tmp_path / "model.py").write_text(source)
        listed = [{"name": n, "file": str(tmp_path / "model.py"), "line": at} for n, at in frames]
        threads = [{"samples": [list(range(len(frames)))]}]
        document = {"shared": {"frames": listed}, "profiles": threads}
        (tmp_path / "samples.json").write_text(json.dumps(document))
        ((found, _),) = py_spy.read(Site(tmp_path, {}, {}, (tmp_path, tmp_path), 1), 10)
        return [(each.name, each.line) for each in found]

    return stack


def test_functions_of_one_name_are_told_apart(stack):
    assert stack(("forward", 2), ("forward", 4), ("<lambda>", 7)) == [
        ("Embed.forward", 2),
        ("Norm.forward", 5),
        ("<lambda>", 7),
    ]


NAMESAKES = {
    "size": ("@property\ndef size(self): ...", "@size.setter\ndef size(self, to): ..."),
    "_": ("@dump.register\ndef _(x: int): ...", "@dump.register\ndef _(x: str): ..."),
    "on": ("@dump.register(int)\ndef on(x): ...", "@dump.register(str)\ndef on(x): ..."),
}


@pytest.mark.parametrize("name", NAMESAKES)
def test_namesakes_in_one_scope_are_told_apart_wherever_they_stand(stack, name):
    first, second = NAMESAKES[name]
    (one, _), (other, _) = stack((name, 2), (name, 4), source=f"{first}\n{second}")
    assert one != other
    assert stack((name, 2), source=first) == [(one, 2)]
    assert stack((name, 2), source=second) == [(other, 2)]


LAZY = """\
def rows():
    return (
        each for each in source)
def consume(rows):
    return sum(each for each in rows), [each for each in rows]
"""


@pytest.mark.parametrize("name", ["<genexpr>", "rows.<locals>.<genexpr>"])
@pytest.mark.parametrize("between", ["<genexpr>", "<listcomp>"])
def test_a_generator_expression_counts_where_it_is_written(stack, name, between):
    found = stack(("consume", 5), (between, 5), (name, 3), source=LAZY)
    assert found == [("consume", 4), ("rows", 1)]


def test_a_file_in_newer_syntax_keeps_the_names_that_py_spy_gave(stack):
    assert stack(("Norm.forward", 5), source=MODEL + "?") == [("Norm.forward", 5)]


@pytest.mark.parametrize("has_gpu", [True, False])
def test_tolist_is_no_wait_where_there_is_no_gpu(stack, tmp_path, monkeypatch, has_gpu):
    monkeypatch.setattr(py_spy, "_GPU_DEVICES", [tmp_path if has_gpu else tmp_path / "absent"])
    name, _ = stack(("Norm.forward", 6))[-1]
    assert name == ("[waiting for the GPU]" if has_gpu else "Norm.forward")


THREADS = """\
def monitor():
    time.sleep(1)
def parse():
    total += 1
def render():
    {}
"""


@pytest.fixture
def cause(tmp_path):
    def samples(threads):
        names = "monitor", "parse", "render"
        file = str(tmp_path / "app.py")
        frames = [{"name": n, "file": file, "line": 2 * i + 2} for i, n in enumerate(names)]
        profiles = [{"samples": [[place] for place in each]} for each in threads]
        document = {"shared": {"frames": frames}, "profiles": profiles}
        (tmp_path / "samples.json").write_text(json.dumps(document))
        return py_spy.read(Site(tmp_path, {}, {}, (tmp_path, tmp_path), 1), 10)

    def cause(line, base, head, slowdown):
        (tmp_path / "app.py").write_text(THREADS.format(line))
        found = compare_samples("p", samples(base), samples(head), Measured(slowdown)).cause
        return found and (found.function.name, found.share)

    return cause


@pytest.mark.parametrize("monitors", [1, 20])
def test_threads_that_sleep_beside_the_work_share_none_of_the_loss(cause, monitors):
    base, head = ([work, *[[0] * len(work)] * monitors] for work in ([1, 2] * 500, [1, 2, 2] * 500))
    assert cause("total += 1", base, head, 0.5) == ("render", pytest.approx(1))


def test_uneven_phases_are_no_bursts_where_py_spy_kept_up(cause, tmp_path):
    def batches(factor):
        lengths = zip((8, 45, 12, 70, 20, 45), (50, 15, 60, 10, 45, 20), strict=True)
        return [[each for one, two in lengths for each in [1] * one * factor + [2] * two]]

    assert cause("total += 1", batches(1), batches(3), 1.0) is None
    (tmp_path / "samples.steady").touch()
    assert cause("total += 1", batches(1), batches(3), 1.0) == ("parse", pytest.approx(1))


def test_a_sleep_that_is_all_of_the_work_is_named(cause):
    name, _ = cause("time.sleep(1)", [[2] * 1000], [[2] * 1500], 0.5)
    assert name == "render"


SERVER = """\
def handle():
    render(score())
def score():
    total += 1
def render():
    file = open(name)
"""


@pytest.mark.parametrize(
    ("head_gil", "expected"), [((900, 300), "score"), ((300, 300), "render")], ids=["gil", "input"]
)
def test_threads_that_queue_for_the_gil_are_not_blamed(tmp_path, head_gil, expected):
    def samples(waiting, gil):
        file, names = str(tmp_path / "app.py"), ("handle", "score", "render")
        frames = [{"name": n, "file": file, "line": 2 * i + 2} for i, n in enumerate(names)]
        running = [[0, 1]] * gil[0] + [[0]] * gil[1]
        for name, threads in ("gil", [running]), ("samples", [running, *[[[0, 2]] * waiting] * 3]):
            document = {"shared": {"frames": frames}, "profiles": [{"samples": t} for t in threads]}
            (tmp_path / f"{name}.json").write_text(json.dumps(document))
        (tmp_path / "gil.began").touch()
        os.utime(tmp_path / "gil.began", (0, 0))
        os.utime(tmp_path / "gil.json", (0, waiting / 1000))
        return py_spy.read(Site(tmp_path, {}, {}, (tmp_path, tmp_path), 1), 10)

    (tmp_path / "app.py").write_text(SERVER)
    base, head = samples(600, (300, 300)), samples(1200, head_gil)
    assert compare_samples("p", base, head, Measured(1)).cause.function.name == expected
