"""Compiling HIP with Debian's clang 19, which needs neither ROCm nor a GPU."""

import re
import shlex
import subprocess

CLANG = "clang++-19 -x hip -O3 -fPIC -nogpuinc -nogpulib -B/usr/lib/llvm-19/bin"
#: What HIP's headers would declare.
PRELUDE = """
#define KERNEL(threads) __attribute__((global, amdgpu_flat_work_group_size(1, threads))) void
#define DEVICE __attribute__((device))
#define LANE __builtin_amdgcn_workitem_id_x()
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);
"""
#: A kernel that holds this many floats at once. With 150, it spills on gfx942.
TILE = """
template <int N> DEVICE __attribute__((always_inline)) void hold(volatile float* p) {
  float a[N];
  _Pragma("unroll") for (int i = 0; i < N; ++i) a[i] = p[LANE + 64 * i];
  _Pragma("unroll") for (int i = 0; i < N; ++i) p[LANE + 64 * i] = a[N - 1 - i];
}
template <class T> KERNEL(1024) tile(T* p) { hold<%d>(p); }
template __attribute__((global)) void tile<float>(float*);
KERNEL(256) copy(float* p) { p[LANE] = p[LANE + 256]; }
"""


def compile_hip(source, output, *flags):
    """Gives the compiler's remarks on each kernel, by symbol. They are for one target."""
    output.parent.mkdir(parents=True, exist_ok=True)
    path = output.with_suffix(".hip")
    path.write_text(PRELUDE + source)
    command = [*shlex.split(CLANG), "-Rpass-analysis=kernel-resource-usage", *flags]
    done = subprocess.run([*command, "-c", path, "-o", output], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    remarks = {}
    for label, value in re.findall(r"remark: +([A-Z][\w ]*\w)(?: \[.*?\])?: (\w+)", done.stderr):
        if label == "Function Name":
            figures = remarks[value] = {}
        elif value.isdigit():
            figures[label] = int(value)
    return remarks
