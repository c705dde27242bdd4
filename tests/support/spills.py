"""A project whose build leaves a GPU library, in which one commit makes a kernel spill."""

import base64

from tests.support.code_objects import kernel, library
from tests.support.traces import trace

TILE, COPY = "void tile<float>(float*)", "copy(float*)"
BUILD = "mkdir -p build && base64 -d library.txt > build/k.so"
WHY = "96% of the lost time is in `tile<float>`. It now spills 40 registers."


def library_text(spills=0, symbol="_Z4tileIfEvPT_", target="gfx942"):
    """A library that only the build makes a binary of."""
    binary = library(kernel(symbol, spills=spills), kernel("_Z4copyPf"), target=target)
    return base64.b64encode(binary).decode()


def files(spills=0):
    """With spills, the benchmark's case `tile` and its trace are slower too."""
    return {
        "library.txt": library_text(spills),
        "times": f"tile {13 if spills else 10}\ncopy 2\n",
        "trace.csv": trace({TILE: (5, 104 if spills else 80), COPY: (5, 21 if spills else 20)}),
    }


def suite(run="cat times", benchmark=(), **fields):
    layout = {"regex": r"^(?P<name>\w+) (?P<time_ms>\d+)$"}
    benchmarks = {"b": {"run": run, "format": layout, **dict(benchmark)}}
    return {"build": BUILD, "benchmarks": benchmarks, **fields}


def check(**fields):
    """A suite that only compares kernels."""
    return {"build": BUILD, "kernels": "build/*.so", "fail-on": ["kernel", "failure"], **fields}


def config(top=(), **suites):
    """Its rows are exact, so that one round decides them."""
    rows = [{"row": "*", "exact": True}]
    return {"suites": suites, "rows": rows, "rounds": {"warmup": 0}, **dict(top)}
