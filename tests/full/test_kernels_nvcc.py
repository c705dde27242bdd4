"""`benchbot kernels` on what nvcc and Triton really write for NVIDIA's chips."""

import json
import os
import re
import subprocess
import sys
from itertools import product

import pytest

from bot.kernels.compiled import Footprint
from bot.kernels.nvidia.chips import KNOWN_CHIPS, occupancy
from tests.support import edits
from tests.support.cuda import (
    NVCC,
    as_cuobjdump_tells,
    from_wheel,
    nvcc,
    told_by_cuobjdump,
    told_by_ptxas,
)
from tests.support.github import serve
from tests.support.project import ROOT, benchbot
from tests.support.spills import check, config
from tests.support.stages import WorkflowRun

TARGETS = "sm_80", "sm_90", "sm_120"
#: A multiprocessor's warps and KiB of shared memory, which the header does not hold.
LIMITS = {
    **dict.fromkeys((50, 60), (64, 64)),
    **dict.fromkeys((52, 61, 70), (64, 96)),
    **dict.fromkeys((86, 89, 120, 121), (48, 100)),
    **dict.fromkeys((90, 100, 103), (64, 228)),
    75: (32, 64),
    80: (64, 164),
    87: (48, 164),
    110: (48, 228),
}
HOLD = """
template <int N, class T> __device__ __forceinline__ void hold(volatile T* p) {
  T a[N];
  _Pragma("unroll") for (int i = 0; i < N; ++i) a[i] = p[threadIdx.x + 64 * i];
  _Pragma("unroll") for (int i = 0; i < N; ++i) p[threadIdx.x + 64 * i] = a[N - 1 - i];
}
"""
#: A kernel's name ends in the size of its block, if it states one.
VARIED = f"""{HOLD}
#define KERNEL(name, n) extern "C" __global__ void __launch_bounds__(n) name##_##n(float* p)
#define SHARE(n) __shared__ float s[n]; s[threadIdx.x] = *p; __syncthreads(); *p = s[int(p[1])];
KERNEL(empty, 32) {{}}
KERNEL(holds, 256) {{ hold<70>(p); }}
KERNEL(spills, 1024) {{ hold<90>(p); }}
KERNEL(spills_pairs, 1024) {{ hold<50>((double*)p); }}
KERNEL(spills_smem, 1024) {{ asm volatile(".pragma \\"enable_smem_spilling\\";"); hold<90>(p); }}
KERNEL(shares_little, 96) {{ SHARE(100) }}
KERNEL(shares, 128) {{ SHARE(10000) }}
KERNEL(waits, 64) {{ *p = 1; asm volatile("bar.sync 7;"); p[1] = 2; }}
KERNEL(indexes, 64) {{ float a[40]; for (int i = 0; i < 40; ++i) a[i] = p[i]; *p = a[int(*p)]; }}
__device__ __noinline__ float pick(float* p) {{ volatile float a[9] = {{}}; return a[int(*p)]; }}
KERNEL(calls, 64) {{ *p = pick(p); }}
__global__ void unbounded(float* p) {{ hold<44>(p); }}
__global__ void dynamic(float* p) {{ extern __shared__ float d[]; *p = d[threadIdx.x]; }}
"""
PRIVATE = f"""{HOLD}
namespace {{
struct Tag {{}};
__global__ void __launch_bounds__(1024) tile(float* p) {{ hold<%d>(p); }}
}}
template <class T> __global__ void tagged(float* p) {{ *p = 1; }}
static __global__ void local(float* p) {{ *p = 2; }}
void launch(float* p) {{ tile<<<1, 1>>>(p); tagged<Tag><<<1, 1>>>(p); local<<<1, 1>>>(p); }}
"""


def kernels(*paths, env=None):
    done = benchbot("kernels", *paths, "--json", env=env)
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.fixture(scope="module")
def warps_that_fit(tmp_path_factory):
    """For each chip, block size, registers, shared memory and barriers, by cuda_occupancy.h."""
    folder = tmp_path_factory.mktemp("occupancy")
    nvcc(ROOT / "tests/support/occupancy.cc", "--cudart=none", "-o", "ask", cwd=folder)

    def ask(cases):
        rows = ((sm := int(chip[3:].rstrip("a")), *LIMITS[sm], *rest) for chip, *rest in cases)
        given = "\n".join(" ".join(map(str, row)) for row in rows)
        return list(map(int, subprocess.check_output(folder / "ask", input=given.encode()).split()))

    return ask


@pytest.mark.parametrize(
    ("mode", "flag"),
    [("none", 0), ("speed", 0x2000), ("size", 0x8000)],
    ids=["plain", "lz4", "zstd"],
)
def test_every_figure_equals_nvidias_tools(tmp_path, warps_that_fit, mode, flag):
    (tmp_path / "k.cu").write_text(VARIED)
    flags = "-arch=compute_80", f"-code={','.join(TARGETS)}", f"--compress-mode={mode}"
    flags += ("-Xfatbin=-compress-all",) if flag else ()
    told = told_by_ptxas(nvcc(*flags, "-Xptxas=-v", "-c", "k.cu", cwd=tmp_path))
    content = (tmp_path / "k.o").read_bytes()
    assert content[content.index(b"\x50\xed\x55\xba\1\0\x10\0") + 57] << 8 & 0xA000 == flag
    found = kernels(tmp_path)["kernels"]
    assert len(found) == len(told) == 12 * len(TARGETS)
    assert as_cuobjdump_tells(found) == told_by_cuobjdump(tmp_path / "k.o")
    for each in found:
        own = told[each["symbol"], each["target"]]
        threads = int(re.search(r"\d*$", each["symbol"])[0] or 0)
        case = each["target"], threads, own["registers"], own["shared"], own["barriers"]
        assert each == each | {
            "registers": own["registers"],
            "spills": own["spilled_bytes"] / 4,
            "scratch": max(own["frame"], own["stack"]),
            "lds": own["shared"],
            "occupancy": warps_that_fit([case])[0],
        }
    assert {each["target"] for each in found if each["spills"]} == set(TARGETS)
    assert any(each["scratch"] and not each["spills"] for each in found)
    assert {each["limited_by"] for each in found} >= {"registers", "lds", "workgroup", "barriers"}


RECURSIVE = """
__device__ int fib(int n) { return n < 2 ? 1 : fib(n - 1) + fib(n - 2); }
__device__ __noinline__ int pick(int* p) { volatile int a[9]; a[p[1]] = 1; return a[*p]; }
__device__ __noinline__ int outer(int* p) { return pick(p) + pick(p + 1); }
struct Shape {
  __device__ virtual int at(int* p) {
    int own[16];
    for (int i = 0; i < 16; i++) own[i] = p[i];
    return own[*p & 15];
  }
};
extern "C" __global__ void only_makes(Shape** s, double* p) { *s = new Shape; *p /= p[1]; }
extern "C" __global__ void recurses(int* p) { *p = fib(p[1]); }
extern "C" __global__ void both(int* p) { volatile int a[99]; a[*p] = 1; *p = fib(a[p[1]]); }
extern "C" __global__ void calls(int* p) { *p = outer(p) / p[2]; }
extern "C" __global__ void points(int* p) { auto volatile f = *p ? pick : outer; *p = f(p); }
"""


def test_a_recursion_has_a_dynamic_stack(tmp_path):
    (tmp_path / "k.cu").write_text(RECURSIVE)
    nvcc("-fatbin", "-arch=compute_80", f"-code={','.join(TARGETS)}", "k.cu", cwd=tmp_path)
    dynamic = {(k["name"], k["target"]) for k in kernels(tmp_path)["kernels"] if k["dynamic_stack"]}
    assert dynamic == set(product(("recurses", "both"), TARGETS))


ARRAYS = """
#define USE for (int i = 0; i < n; ++i) a[i] = p[i]; *p = a[p[1]];
__device__ __noinline__ void fill(int* p, int n) { ARRAY; USE }
extern "C" __global__ void own(int* p, int n) { ARRAY; USE }
extern "C" __global__ void calls(int* p, int n) { fill(p, n); }
extern "C" __global__ void aligned(int* p, int n) { __align__(128) volatile int a[SIZE]; USE }
"""


@pytest.mark.parametrize("flags", [(), ("-G",)], ids=["optimised", "callees apart"])
def test_a_kernel_that_starts_to_use_alloca_is_worse(tmp_path, flags):
    sides = {"base": ("int a[SIZE]", 256), "head": ("int* a = (int*)alloca(4 * n)", 64)}
    for name, (array, size) in sides.items():
        (side := tmp_path / name).mkdir()
        source = ARRAYS.replace("ARRAY", f"volatile {array}").replace("SIZE", str(size))
        (side / "k.cu").write_text(source)
        nvcc("-fatbin", *flags, "-arch=compute_80", f"-code={','.join(TARGETS)}", "k.cu", cwd=side)
    changes = kernels(tmp_path / "base", tmp_path / "head")["kernels"]
    worse = {(k["head"]["name"], k["target"]) for k in changes if k["status"] == "worse"}
    assert worse == set(product(("own", "calls"), TARGETS))


def test_the_cubins_of_cuda_12(tmp_path):
    """Triton has its ptxas, which writes the older ABI and still knows the older chips."""
    (tmp_path / "k.cu").write_text(VARIED)
    nvcc("-arch=compute_75", "-ptx", "k.cu", cwd=tmp_path)
    ptx = tmp_path / "k.ptx"
    ptx.write_text(
        re.sub(r"\.version .*\n\.target .*", ".version 8.8\n.target sm_50", ptx.read_text())
    )
    told = {}
    for target in "sm_61", "sm_80", "sm_90a":
        command = from_wheel("triton", "ptxas"), "-v", f"-arch={target}", ptx, f"-o={target}.cubin"
        output = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
        told |= told_by_ptxas(output)
    assert {
        (k["symbol"], k["target"]): (k["registers"], k["spills"] * 4, k["lds"])
        for k in kernels(tmp_path)["kernels"]
    } == {key: (k["registers"], k["spilled_bytes"], k["shared"]) for key, k in told.items()}


def test_occupancy_equals_the_header_on_every_known_chip(warps_that_fit):
    threads, registers = (0, 32, 33, 96, 128, 320, 640, 1024), (1, 32, 33, 41, 64, 65, 97, 168, 255)
    shared = 0, 1, 3000, 7169, 20_000, 49_152, 65_536, 101_376, 101_377, 232_448, 232_449
    cases = [
        each
        for each in product(KNOWN_CHIPS, threads, registers, shared, (0, 1, 3, 16))
        if int(each[0][3:]) >= 70 or each[3] <= 49_152  # earlier chips give a block no more
    ]
    ours = [occupancy(Footprint(c, r, s, 32, t, barriers=b))[0] for c, t, r, s, b in cases]
    wrong = [
        each for each in zip(cases, ours, warps_that_fit(cases), strict=True) if each[1] != each[2]
    ]
    assert wrong[:20] == []


def build_private(folder, floats, *flags):
    folder.mkdir()
    (folder / "k.cu").write_text(PRIVATE % floats)
    nvcc("-arch=sm_90", "-c", *flags, folder / "k.cu", cwd=folder)
    return folder


def test_the_same_source_in_two_folders_is_the_same(tmp_path):
    sides = [build_private(tmp_path / name, 90) for name in ("base", "head")]
    base, head = ({each["symbol"] for each in kernels(side)["kernels"]} for side in sides)
    assert base != head
    assert kernels(*sides) == {"version": 1, "same": 3, "kernels": []}


def test_with_relocatable_code_only_the_linked_file_has_kernels(tmp_path):
    sides = [build_private(tmp_path / name, 90, "-rdc=true") for name in ("base", "head")]
    for side in sides:
        nvcc("-arch=sm_90", "-dlink", "k.o", "-o", "linked.o", cwd=side)
    found = kernels(sides[0])["kernels"]
    assert {each["file"] for each in found} == {"linked.o"}
    assert as_cuobjdump_tells(found) == told_by_cuobjdump(sides[0] / "linked.o")
    assert any(each["spills"] for each in found)
    assert kernels(*sides) == {"version": 1, "same": 3, "kernels": []}


def test_a_file_that_turns_relocatable_is_not_compared(tmp_path):
    base, head = build_private(tmp_path / "a", 90), build_private(tmp_path / "b", 90, "-rdc=true")
    (tmp_path / "other.cu").write_text("__global__ void other() {}")
    for side in base, head:
        nvcc("-arch=sm_90", "-c", tmp_path / "other.cu", cwd=side)
    done = benchbot("kernels", base, head, "--check")
    assert done.returncode == 2
    assert "k.o now has relocatable code" in done.stderr


def test_a_commit_that_makes_a_kernel_spill_is_red(project, tmp_path):
    suite = check(build=f"{NVCC} -arch=sm_90 -c $PWD/k.cu", kernels="k.o")
    with serve(project, tmp_path / "github") as hub:
        hub.commit_to_main({"k.cu": PRIVATE % 8}, config(spills=suite))
        pull = hub.open_pull({"k.cu": PRIVATE % 90})
        WorkflowRun(hub, hub.comment(pull, "/benchmark")).plan().finish()
        (comment,) = hub.said(pull)
        assert hub.states(pull.head)["benchbot"] == "failure"
    assert "🔴 **1 kernel worse**, 2 kernels no worse" in comment
    assert re.search(r"\*\*Why.\*\* `tile` now spills \d+ registers", comment)


@pytest.fixture
def with_nvdisasm():
    return {"PATH": f"{from_wheel('triton', 'nvdisasm').parent}:{os.environ['PATH']}"}


EVENTS = """
__global__ void copy(float4* out, const float4* in) {
  out[threadIdx.x] = in[threadIdx.x];  // copy
}
__global__ void blend(float* p) {
  float x = p[threadIdx.x];
  p[threadIdx.x] = x * 0.1f + p[0];  // blend
}
__global__ void product(float* c, const float* a, int n) {
  __shared__ float tile[256];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[threadIdx.x] = a[t * 256 + threadIdx.x];
    __syncthreads();
    for (int k = 0; k < 4; ++k) {
      sum += tile[(threadIdx.x + k) % 256];
      ;  // product
    }
  }
  c[threadIdx.x] = sum;
}
__global__ void count(int* bins, const int* keys) {
  bins[keys[threadIdx.x]] = 1;  // count
}
"""
SLOWER = {
    "out[threadIdx.x] = in[threadIdx.x]": "((uint3*)out)[threadIdx.x] = ((uint3*)in)[threadIdx.x]",
    "0.1f": "0.1",
    "      ;": "      __syncthreads();",
    "bins[keys[threadIdx.x]] = 1": "atomicAdd(bins + keys[threadIdx.x], 1)",
}


def test_edits_give_their_events_on_their_lines(tmp_path, with_nvdisasm):
    slower = EVENTS
    for old, new in SLOWER.items():
        slower = slower.replace(old, new)
    flags = "-fatbin", "-lineinfo", "-arch=compute_80", f"-code={','.join(TARGETS)}"
    for name, text in ("base", EVENTS), ("head", slower):
        (tmp_path / name).mkdir()
        (tmp_path / name / "k.cu").write_text(text)
        nvcc(*flags, "k.cu", cwd=tmp_path / name)
    sides = tmp_path / "base", tmp_path / "head"
    found = {
        (change["target"], slower.split("\n")[each["line"] - 1].split("// ")[1], each["kind"])
        for change in kernels(*sides, env=with_nvdisasm)["kernels"]
        for each in change["instructions"]
    }
    kinds = {"copy": "narrower-access", "blend": "fp64", "product": "barriers", "count": "atomics"}
    assert found == {(target, *each) for target in TARGETS for each in kinds.items()}
    diff = benchbot("kernels", *sides, "--diff", "blend", "--target", "sm_90", env=with_nvdisasm)
    assert "\n+DFMA " in diff.stdout

    (broken := tmp_path / "nvdisasm").write_text("#!/bin/sh\nkill -ABRT $$")
    broken.chmod(0o755)
    changes = kernels(*sides, env={"PATH": str(tmp_path)})["kernels"]
    assert [each["instructions"] for each in changes] == 12 * [None]


def test_tritons_cache(tmp_path, with_nvdisasm, warps_that_fit):
    source = edits.TRITON.replace('"hip", "gfx942", 64', '"cuda", 90, 32')
    (_, old, new), blamed = edits.SLOWER["alignment"]
    edits.build(source, tmp_path / "base")
    script = edits.build(source.replace(old, new), tmp_path / "head")
    (change,) = kernels(tmp_path / "base", tmp_path / "head", env=with_nvdisasm)["kernels"]
    (event,) = change["instructions"]
    assert (event["kind"], event["base"], event["head"]) == ("narrower-access", 16, 2)
    assert blamed in script.read_text().split("\n")[event["line"] - 1]

    head, path = change["head"], script.parent / change["head"]["file"]
    command = (
        from_wheel("triton", "ptxas-blackwell"),
        "-v",
        "-lineinfo",
        "-arch=sm_90a",
        path.with_suffix(".ptx"),
    )
    output = subprocess.check_output(command, cwd=tmp_path, stderr=subprocess.STDOUT, text=True)
    told = told_by_ptxas(output)[head["symbol"], head["target"]]
    shared = json.loads(path.with_suffix(".json").read_text())["shared"]
    (warps,) = warps_that_fit([("sm_90", 128, told["registers"], shared, told["barriers"])])
    assert (head["registers"], head["lds"], head["occupancy"]) == (told["registers"], shared, warps)


def test_fuzzing_real_files(tmp_path):
    (source := tmp_path / "k.cu").write_text(PRIVATE % 70)
    nvcc("-arch=sm_80", "-cubin", source, cwd=tmp_path)
    nvcc(
        "-arch=sm_120",
        "-fatbin",
        "-Xfatbin=-compress-all",
        "--compress-mode=speed",
        source,
        cwd=tmp_path,
    )
    source.unlink()
    command = [sys.executable, "-m", "tests.support.fuzz_kernels", tmp_path, "1000"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    assert min(map(int, done.stdout.split())) > 200
