"""A small project whose benchmarks print exact rows, so that every verdict is certain and quick."""

import json


def cost(suite, value):
    """The file that makes a suite's one row have this value."""
    row = {"name": f"{suite}_cost", "unit": "B", "value": value, "exact": True}
    return {f"src/{suite}/cost.json": json.dumps([row])}


def suite(name, **fields):
    benchmarks = {"cost": {"run": f"cat src/{name}/cost.json"}}
    return {"paths": [f"src/{name}/**"], "benchmarks": benchmarks, **fields}


def config(**fields):
    return {
        "rounds": {"min": 1, "warmup": 0},
        "runners": {"mi300": {"labels": ["self-hosted", "gfx942"], "gpus": 0}},
        "suites": {"gemm": suite("gemm"), "scan": suite("scan")},
        **fields,
    }


FILES = cost("gemm", 100) | cost("scan", 100)
SLOW_GEMM = cost("gemm", 150)
TWO_RUNNERS = {
    "mi300": {"labels": ["self-hosted", "gfx942"], "gpus": 0},
    "mi250": {"labels": ["self-hosted", "gfx90a"], "gpus": 0},
}
