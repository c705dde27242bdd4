"""What each file of these tests needs. Outside CI, one that lacks something is skipped."""

import importlib.util
import os
import shutil

from tests.support.project import ROOT

ACT = ["act", ".tools/github-api.json"]
HIP = ["hipcc", "clang++-19", "llvm-objdump-19"]
NVCC = ["nvcc|.tools/nvcc/bin/nvcc"]
BROWSER = ["chromium", "import playwright"]
GOOGLE_BENCHMARK = ["c++", "/usr/include/benchmark/benchmark.h"]

#: By the start of the file's name, and the longest counts.
NEEDS = {
    "test_act": ACT,
    "test_act_prebuilt": [*ACT, "iree-compile"],
    "test_action_start": ["uv", ".tools/python-oldest"],
    "test_bisect": ["c++"],
    "test_compiler_caches": [*HIP, *NVCC, "ccache", "cmake", ".tools/sccache"],
    "test_container": [*ACT, "buildah", "mmdebstrap", "root"],
    "test_dashboard": BROWSER,
    "test_examples_rocm": ["iree-compile"],
    "test_examples_suites": ["import pytest_benchmark"],
    "test_hip_runtime": ["cc", ".tools/hip"],
    "test_host_profiles": [*GOOGLE_BENCHMARK, "perf", "py-spy", "import pytest_benchmark"],
    "test_kernel": [*HIP, "import triton", "iree-compile"],
    "test_kernels_nvcc": [*NVCC, "c++", "import triton"],
    "test_linters": ["actionlint", "zizmor"],
    "test_packaging": ["uv", ".tools/python-oldest", ".tools/python-newest"],
    "test_pages": BROWSER,
    "test_real_checkouts": ["git-lfs"],
    "test_real_runner": [".tools/actions-runner", ".tools/github-api.json", "ip", "root"],
    "test_real_tools": [*GOOGLE_BENCHMARK, "hyperfine", "iree-compile", "import pytest_benchmark"],
    "test_report_page": BROWSER,
    "test_slurm": ["slurmctld|/usr/sbin/slurmctld", "srun", "root"],
    "test_why": [*ACT, *HIP],
}


def missing_for(name):
    start = max(filter(name.startswith, NEEDS), key=len, default=None)
    return [each for each in NEEDS.get(start, ()) if not any(map(_is_here, each.split("|")))]


def _is_here(need):
    if need == "root":
        return os.getuid() == 0
    if need.startswith("import "):
        return importlib.util.find_spec(need.split()[1])
    return (ROOT / need).exists() if "/" in need else shutil.which(need)
