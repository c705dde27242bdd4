"""A Python harness that spins until the GPU is done."""

import json

from bot.measure.explain.tools import Site, py_spy
from bot.traces.call_graph import CallGraph
from bot.traces.stacks import WAITING


def test_what_a_polling_loop_calls_counts_as_waiting(tmp_path):
    script = tmp_path / "bench.py"
    script.write_text("def step():\n    prepare()\n    while not event.query():\n        pass\n")
    frames = [
        {"name": "step", "file": str(script), "line": 2},
        {"name": "step", "file": str(script), "line": 3},
        {"name": "query", "file": "/lib/site-packages/torch/cuda/streams.py", "line": 9},
    ]
    profile = {"shared": {"frames": frames}, "profiles": [{"samples": [[0], [1], [1, 2]] * 20}]}
    (tmp_path / "samples.json").write_text(json.dumps(profile))
    samples = py_spy.read(Site(tmp_path, {}, {}, (tmp_path, tmp_path), 1), 10)
    within = CallGraph(samples, "all").within
    assert within == {WAITING.function: 40, ("step", "bench.py"): 20}
