"""Small kernels, and edits to them: those that slow one down, and those that do not."""

import os
import subprocess
import sys

from tests.support.hip import compile_hip

#: Stands in for HIP's header, from which `__syncthreads` is inlined.
HEADER = """
DEVICE inline void sync() {
  __builtin_amdgcn_fence(__ATOMIC_RELEASE, "workgroup");
  __builtin_amdgcn_s_barrier();
  __builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "workgroup");
}
"""
HIP = """
#include "include/hip/sync.h"
KERNEL(256) scale(float* __restrict__ out, const float* __restrict__ in, int n) {
  for (int i = LANE * 4; i < n; i += 1024)
    for (int j = 0; j < 4; ++j)
      out[i + j] = in[i + j] * 2;
}
KERNEL(256) blend(float* out, const float* a, const float* b) {
  float x = a[LANE];
  float y = b[LANE];
  float z = x * 0.1f + y;
  out[LANE] = z;
}
KERNEL(256) product(float* c, const float* a, const float* b, int n) {
  __attribute__((shared)) float tile[256];
  float sum = 0;
  for (int t = 0; t < n; ++t) {
    tile[LANE] = a[t * 256 + LANE];
    sync();
    for (int k = 0; k < 4; ++k) {
      sum += tile[(LANE + k) % 256] * b[t + k * n];
    }
  }
  c[LANE] = sum;
}
KERNEL(256) count(int* bins, const int* keys, int n, int width) {
  for (int i = LANE; i < n; i += 256) {
    int bin = keys[i] / width;
    __atomic_fetch_add(&bins[bin], 1, __ATOMIC_RELAXED);
  }
}
"""
TRITON = """
import triton, triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def softmax(src, dst, bias, n, BLOCK: tl.constexpr):
    row, cols = tl.program_id(0), tl.arange(0, BLOCK)
    shift = tl.load(bias + cols)
    x = tl.load(src + row * n + cols, mask=cols < n, other=0)
    e = tl.exp(x.to(tl.float32) + shift)
    tl.store(dst + cols, e / tl.sum(e, axis=0))

types = {"src": "*fp16", "dst": "*fp32", "bias": "*fp16", "n": "i32", "BLOCK": "constexpr"}
aligned = {(i,): [["tt.divisibility", 16]] for i in (0, 1, 2, 3)}
source = triton.compiler.ASTSource(softmax, types, {"BLOCK": 2048}, aligned)
triton.compile(source, GPUTarget("hip", "gfx942", 64), {"num_warps": 4})
"""
_DOT = "      sum += tile[(LANE + k) % 256] * b[t + k * n];\n"
_INNER = "    for (int k = 0; k < 4; ++k) {\n"
_TILES = "  for (int t = 0; t < n; ++t) {\n"

#: Each is a source, and what replaces what in it.
HARMLESS = [
    (HIP, "#include", "// a comment\n\n#include"),
    (HIP, "* 2;", "* 3;"),
    (HIP, "* 2;", "* 2 + 1;"),
    (HIP, "i < n; i += 1024", "i + 3 < n; i += 1024"),
    (HIP, "i += 1024", "i += 2048"),
    (HIP, "int i = LANE * 4", "long i = LANE * 4"),
    (HIP, "in, int n)", "in, int n, int unused)"),
    (HIP, "in, int n) {", "in, int n) {\n  if (n < 4) return;"),
    (HIP, "  for (int i = LANE * 4", "#pragma unroll 2\n  for (int i = LANE * 4"),
    (HIP, "out[i + j] = in[i + j] * 2;", "{ float v = in[i + j];\n out[i + j] = v * 5; }"),
    (HIP, "in[i + j] * 2", "__builtin_fabsf(in[i + j])"),
    (HIP, "0.1f", "0.25f"),
    (HIP, "x * 0.1f + y", "x * y + 0.1f"),
    (HIP, "x * 0.1f + y", "x > 0 ? x + y : y"),
    (HIP, "x * 0.1f + y", "x / y"),
    (HIP, "x * 0.1f + y", "__builtin_sqrtf(x) + y"),
    (HIP, "float y = b[LANE];", "float y = b[LANE] + b[LANE + 256];"),
    (HIP, "float y = b[LANE];", "float y = 2;"),
    (HIP, "float x = a[LANE];\n  float y = b[LANE];", "float y = b[LANE];\n  float x = a[LANE];"),
    (HIP, "out[LANE] = z;", "if (z > 0)\n    out[LANE] = z;"),
    (HIP, "out[LANE] = z;", "out[LANE] = z;\n  out[LANE + 256] = x;"),
    (HIP, "KERNEL(256) blend", "KERNEL(512) blend"),
    (HIP, "k < 4", "k < 8"),
    (HIP, "k < 4", "k < 2"),
    (HIP, _INNER, f"#pragma unroll 1\n{_INNER}"),
    (HIP, _TILES, f"#pragma unroll 2\n{_TILES}"),
    (HIP, _TILES, f"#pragma unroll 4\n{_TILES}"),
    (HIP, "t = 0; t < n; ++t", "t = n - 1; t >= 0; --t"),
    (HIP, "float sum = 0;", "float sum = c[LANE];"),
    (HIP, "float tile[256]", "float tile[257]"),
    (HIP, "c[LANE] = sum;", "c[LANE] = sum > 0 ? sum : 0;"),
    (HIP, _DOT, f"      if (t + k < n)\n  {_DOT}"),
    (HIP, "&bins[bin], 1,", "&bins[bin], 2,"),
    (HIP, "keys[i] / width", "(keys[i] + 1) / width"),
    (HIP, "    __atomic", "    if (bin < n) __atomic"),
    (HIP, "  for (int i = LANE; i < n", "#pragma unroll 4\n  for (int i = LANE; i < n"),
    (TRITON, "+ shift)", "- shift)"),
    (TRITON, "other=0", "other=-1"),
    (TRITON, "e / tl.sum(e, axis=0)", "e / (tl.sum(e, axis=0) + 1e-6)"),
    (TRITON, "dst + cols", "dst + row * n + cols"),
    (TRITON, '"BLOCK": 2048', '"BLOCK": 4096'),
    (TRITON, '"num_warps": 4', '"num_warps": 2'),
]
#: An edit, and a part of the line that is to blame.
SLOWER = {
    "restrict": ((HIP, " __restrict__", ""), "out[i + j] ="),
    "double": ((HIP, "0.1f", "0.1"), "float z ="),
    "barrier": ((HIP, _DOT, f"{_DOT}      sync();  // inner\n"), "// inner"),
    "alignment": ((TRITON, "(0, 1, 2, 3)", "(0, 1, 2)"), "x = tl.load"),
}


def build(source, folder, *flags):
    """Compile one of the sources, edited or not, for gfx942. Gives the file of its text."""
    if "triton" in source:
        folder.mkdir(parents=True)
        (script := folder / "k.py").write_text(source)
        env = os.environ | {"TRITON_CACHE_DIR": str(folder)}
        subprocess.run([sys.executable, script], env=env, check=True, capture_output=True)
        return script
    (folder / "include/hip").mkdir(parents=True)
    (folder / "include/hip/sync.h").write_text(HEADER)
    compile_hip(source, folder / "k.o", *(flags or ["--offload-arch=gfx942", "-gline-tables-only"]))
    return folder / "k.hip"
