"""Every format, on a sample with its traps.

Catch2, Google Benchmark and hyperfine wrote their samples. The rest follow the tools' layouts.
"""

import pytest

from bot.formats import read_path
from bot.formats.registry import FORMATS
from bot.results import Machine
from tests.support.formats import SAMPLES, described

COPY = "BM_copy/{}/iterations:7/manual_time"
GOOGLE = f"""
    {COPY.format(512)} | time | 5.12e-07 s | lower
    {COPY.format(512)} | bytes_per_second | 4e+09 B/s | higher
    {COPY.format(512)} | TFLOPS | 1.25e+13 FLOP/s | higher
    {COPY.format(512)} | tile size | 2048 | None
    {COPY.format(4096)} | time | 4.096e-06 s | lower
    {COPY.format(4096)} | bytes_per_second | 4e+09 B/s | higher
    {COPY.format(4096)} | TFLOPS | 1.25e+13 FLOP/s | higher
    {COPY.format(4096)} | tile size | 2048 | None
    BM_scan | failed: out of memory
"""
LONG = "a sum of one thousand numbers whose name is long enough to wrap over three lines"
CATCH2 = f"""
    reduce/sum 100 | time | {{}} s | lower
    reduce/{LONG} of the table | time | {{}} s | lower
    reduce/reduce_by_key_with_a_name_that_has_no_space_at_all<float,256> | time | {{}} s | lower
    reduce large/sum 100 | time | {{}} s | lower
    broken/throws | failed: no device
"""
ROOFLINE = """
    device 0 | HBMBw | 1.4005e+12 B/s | higher
    device 0 | FP32Flops | 2.10002e+13 FLOP/s | higher
    device 0 | MFMAI8Ops | 1.6e+14 OP/s | higher
"""
#: By format: the samples, and the rows that each of them holds.
EXPECTED = {
    "babelstream": {
        "babelstream.csv": "Triad sizeof=8 elements=33554432 | bandwidth | 1.25e+12 B/s | higher",
        "babelstream-triad.txt": "Triad float 128.0 MiB | bandwidth | 1.07374e+12 B/s | higher",
        "babelstream.txt": """
            Copy float 128.0 MiB | bandwidth | 1.15343e+12 B/s | higher
            Dot float 128.0 MiB | bandwidth | 9.43718e+11 B/s | higher
        """,
    },
    "bencher": {
        "bencher-v0.json": """
            sort | latency | 1.5e-06 s | lower
            sort | swaps | 40 | None
            flaky | throughput | 9.5 OP/s | None
        """,
        "bencher-v1.json": """
            sort n=8 stable=1 | latency typical | 1.5e-07 s | lower
            sort n=64 stable=1 | latency typical | 9e-07 s | lower
        """,
    },
    "blas-bench": {
        "blas-bench.txt": """
            transA=N transB=T m=64 n=32 k=16 lda=80 | time | 5.25e-06 s | lower
            transA=N transB=T m=64 n=32 k=16 lda=80 | flops | 1.25e+10 FLOP/s | higher
            transA=N transB=T m=64 n=32 k=16 lda=80 #2 | time | 2.625e-06 s | lower
            transA=N transB=T m=64 n=32 k=16 lda=80 #2 | flops | 2.5e+10 FLOP/s | higher
            transA=T transB=N m=128 n=128 k=128 d_type=bf16_r | time | 8.5e-06 s | lower
            transA=T transB=N m=128 n=128 k=128 d_type=bf16_r | flops | 5e+11 FLOP/s | higher
            transA=T transB=N m=128 n=128 k=128 d_type=bf16_r | bandwidth | 2.2e+10 B/s | higher
        """
    },
    "catch2": {
        "catch2.txt": CATCH2.format(1.14625e-07, 1.00851e-06, 1.86765e-08, 1.96731e-05),
        "catch2.xml": CATCH2.format(1.11568e-07, 2.01193e-06, 1.87131e-08, 4.20237e-05),
        "catch2-no-analysis.txt": CATCH2.format(1.14202e-07, 1.02926e-06, 1.89383e-08, 1.96674e-05),
    },
    "ck-profiler": {
        "ck-profiler.txt": """
            {0} | time | 2.5e-05 s | lower
            {0} | flops | 5.37e+12 FLOP/s | higher
            {0} | bandwidth | 4.19e+10 B/s | higher
            a_g_m_k=4x64x32 | time | 8e-06 s | lower
            a_g_m_k=4x64x32 | flops | 1.31e+11 FLOP/s | higher
            a_g_m_k=4x64x32 | bandwidth | 8.19e+09 B/s | higher
            input=1x8x16x28x28 | time | 6.25e-05 s | lower
            input=1x8x16x28x28 | flops | 4.62e+11 FLOP/s | higher
            input=1x8x16x28x28 | bandwidth | 6.57e+09 B/s | higher
        """.format("datatype=f16 ALayout=RowMajor BLayout=ColumnMajor M=512 N=512 K=256")
    },
    "compute-benchmarks": {
        "compute-benchmarks.csv": """
            Launch(api=l0 Ioq=1) | time | 2.05e-05 s | lower
            Launch(api=l0 Ioq=1) | hw instructions | 90000 count | lower
            Triad(size=1MB) | value | 4.1275e+11 B/s | higher
            Graph(api=l0) | failed: VERIF_FAIL
        """
    },
    "custom-json": {
        "custom-json.json": """
            unet | time | 0.3425 s | lower
            unet | dispatches | 1714 | lower exact
            link | value | 1.25e+10 bit/s | higher
            load | value | 50 % | None
            vae | failed: the value is missing
        """
    },
    "go-bench": {
        "go-bench.txt": """
            example.com/a.BenchmarkSum/n=1,k=2-8 | time | 4.2e-08 s | lower
            example.com/a.BenchmarkSum/n=1,k=2-8 | bandwidth | 1.9e+08 B/s | higher
            example.com/a.BenchmarkSum/n=1,k=2-8 | B/op | 0 B | lower
            example.com/a.BenchmarkSum/n=1,k=2-8 | allocs/op | 0 count | lower
            example.com/b.BenchmarkSum/n=1,k=2-8 | time | 7.5e-09 s | lower
            example.com/b.BenchmarkSum/n=1,k=2-8 | hits/op | 3 hits/op | None
            example.com/b.BenchmarkOpen-8 | failed: it failed
        """
    },
    "google-benchmark": {
        f"google-benchmark{ending}": GOOGLE
        for ending in (".json", ".csv", "-colour.txt", "-tabular.txt", "-talkative.txt")
    },
    "hyperfine": {
        "hyperfine.json hyperfine.csv": """
            sleep 0.01 | time | 0.0166358 s | lower
            sleep 0.02 | time | 0.0237728 s | lower
        """
    },
    "iree-stats": {"iree-stats.json": "module | dispatches | 17 count | lower exact"},
    "llama-bench": {
        "llama-bench.csv llama-bench.json": """
            small-q4 pp512 n_threads=8 | throughput | 4000.5 tokens/s | higher
            small-q4 pp512 flash_attn=1 n_threads=8 | throughput | 4500.25 tokens/s | higher
            small-q4 tg128 {} | throughput | 150.75 tokens/s | higher
        """.format("n_batch=256 n_depth=4096 n_threads=8"),
        "llama-bench.md": """
            small 1B Q4_0 pp512 | throughput | 4000.5 tokens/s | higher
            small 1B Q4_0 tg128 flash_attn=1 n_depth=4096 | throughput | 150.75 tokens/s | higher
        """,
    },
    "miopen-driver": {
        "miopen-driver.txt": """
            Forward Conv {0} | time | 2e-05 s | lower
            Forward Conv {0} | flops | 2.3593e+11 FLOP/s | higher
            Forward Conv {0} | bandwidth | 5.0304e+09 B/s | higher
            Backward Data Conv {0} | failed: Backward Convolution Data FAILED: 0.2 > 0.0082
            Forward Pooling pool -n 2 -c 8 | time | 7.5e-06 s | lower
        """.format("convfp16 -n 2 -c 8 -H 32 -W 32 -k 16 -y 3 -x 3 -p 1 -q 1")
    },
    "nvbench": {
        "nvbench.json": """
            copy Device=0 T=I8 | time | 0.0025 s | lower
            copy Device=0 T=I8 | bandwidth | 8e+10 B/s | higher
            copy Device=0 T=I32 | failed: Unexpected error: bad_alloc
        """
    },
    "primbench": {
        "primbench.json": """
            scan type: int | bytes_per_second | 2e+12 B/s | higher
            scan type: int | items_per_second | 2.5e+11 items/s | higher
        """
    },
    "pytest-benchmark": {
        "pytest-benchmark.json": """
            tests/test_a.py::test_sort[10] | time | 2e-05 s | lower
            tests/test_b.py::test_sort[10] | time | 3e-05 s | lower
        """
    },
    "rccl-tests": {
        "rccl-tests.json": """
            all_gather 1048576 B half ranks=2 out-of-place | time | 2.05e-05 s | lower
            all_gather 1048576 B half ranks=2 out-of-place | busbw | 2.558e+10 B/s | higher
            all_gather 1048576 B half ranks=2 in-place | failed: wrong results: 7
        """,
        "rccl-tests.txt": """
            all_reduce 8 B float op=sum ranks=2 out-of-place | time | 1.55e-05 s | lower
            all_reduce 8 B float op=sum ranks=2 in-place | time | 1.525e-05 s | lower
            all_reduce 1048576 B float op=sum ranks=2 out-of-place | time | 2e-05 s | lower
            all_reduce 1048576 B float op=sum ranks=2 out-of-place | busbw | 5.243e+10 B/s | higher
            all_reduce 1048576 B float op=sum ranks=2 in-place | failed: wrong results: 3
            all_gather 1024 B half ranks=2 out-of-place | time | 9.5e-06 s | lower
            all_gather 1024 B half ranks=2 in-place | time | 9.75e-06 s | lower
        """,
    },
    "rocfft-bench": {
        "rocfft-bench.txt": """
            real_forward_len_512_double_op_batch_8 | time | 1.25e-05 s | lower
            real_forward_len_512_double_op_batch_8 | flops | 7.3728e+09 FLOP/s | higher
        """
    },
    "rocprof-stats": {
        "rocprof-kernel-top.csv": "axpy(float*, int) | time | 7.25e-06 s | lower",
        "rocprof-summary.txt": """
            hipMemcpy | time | 0.00045 s | lower
            axpy(float*, int) | time | 7.5e-06 s | lower
        """,
        "rocprof-stats.csv": """
            axpy(float*, int) | time | 7.5005e-06 s | lower
            __omp_offloading_smooth_l40 | time | 4.5e-06 s | lower
            void rocprim::scan<int>(int*) | time | 1.1e-05 s | lower
        """,
    },
    "rocprof-workload": {
        "workload": f"axpy(float*, int) | time | 7.001e-06 s | lower{ROOFLINE}",
        "workload/pmc_perf.csv": "axpy(float*, int) | time | 7.001e-06 s | lower",
    },
    "roofline": {"roofline.csv": ROOFLINE},
    "saved-runs": {
        "saved-runs.json saved-runs-v1.json": """
            Launch in order | time | 2.05e-05 s | lower
            VectorSum | value | 8e+11 B/s | higher
            QuickSilver | value | 101.5 MMS/CTT | higher
            Reduce | failed: it did not pass
        """
    },
    "sycl-bench": {
        "sycl-bench.csv sycl-bench.txt": """
            VecAdd_fp32 size=1024 local=256 | time | 0.00012 s | lower
            VecAdd_fp32 size=4096 local=256 | time | 0.00045 s | lower
            Reduce_fp32 size=4096 local=256 | failed: verification failed
        """
    },
    "table": {
        "table-triton.txt": """
            M=128 small | Time | 0.00025 s | lower
            M=128 small | TFLOPS | 3.55e+13 FLOP/s | higher
            M=4096 large | Time | 0.0015 s | lower
            M=4096 large | TFLOPS | 1.905e+14 FLOP/s | higher
        """,
        "table-aiter.txt": """
            m=8 torch.bfloat16 | ck us | 5.25e-06 s | lower
            m=8 torch.bfloat16 | ck TB/s | 1.5e+12 B/s | higher
            m=8 torch.bfloat16 | ck err | 0.0005 | lower
            m=96 torch.bfloat16 | ck us | 1.25e-05 s | lower
            m=96 torch.bfloat16 | ck TB/s | 2.75e+12 B/s | higher
            m=96 torch.bfloat16 | ck err | 0 | lower
            m=96 torch.bfloat16 | us_asm | 9.5e-06 s | lower
        """,
        "table-tritonbench.txt": """
            (64, 32) | eager-latency | 1.25e-05 s | lower
            (64, 32) | fused-latency | 7.5e-06 s | lower
            (64, 32) | fused | 8.505e+11 B/s | higher
            (4096, 32) | eager-latency | 0.00025 s | lower
        """,
    },
    "test-backend-ops": {
        "test-backend-ops.txt": """
            ADD(type=f32,ne=[64,1,1,1]) | time | 2.5e-06 s | lower
            ADD(type=f32,ne=[64,1,1,1]) | bandwidth | 1.93274e+10 B/s | higher
            MUL_MAT(type_a=q4_0,m=64,n=1,k=256) | time | 1.25e-05 s | lower
            MUL_MAT(type_a=q4_0,m=64,n=1,k=256) | flops | 2.62e+09 FLOP/s | higher
        """
    },
    "tritonbench": {
        "tritonbench.json": """
            scan_fwd x=(64, 32) | fused-latency | 7.5e-06 s | lower
            scan_fwd x=(64, 32) | fused-gbps | 8.505e+11 B/s | higher
            scan_fwd x=(64, 32) | fused-speedup | 1.75 | higher
        """
    },
    "transferbench": {
        "transferbench-p2p.txt": """
            CPU 00 -> CPU 00 | bandwidth | 2.05e+10 B/s | higher
            CPU 00 -> GPU 00 | bandwidth | 3.125e+10 B/s | higher
            GPU 00 -> CPU 00 | bandwidth | 3.075e+10 B/s | higher
            GPU 00 -> GPU 00 | bandwidth | 1.2005e+12 B/s | higher
            bidirectional CPU 00 -> GPU 00 | bandwidth | 2.75e+10 B/s | higher
            bidirectional CPU 00 <- GPU 00 | bandwidth | 2.625e+10 B/s | higher
            bidirectional CPU 00 <-> GPU 00 | bandwidth | 5.375e+10 B/s | higher
        """,
        "transferbench.txt": """
            G0 -> G000:008 -> G1 33554432 B | bandwidth | 6e+10 B/s | higher
            G0 -> G000:008 -> G1 33554432 B | time | 0.000559 s | lower
            G0 -> G000:008 -> C0 1048576 B | bandwidth | 3.825e+10 B/s | higher
            aggregate 34603008 B | bandwidth | 5.5125e+10 B/s | higher
            aggregate 34603008 B | time | 0.000628 s | lower
            C0 -> D1:1 -> G1 1048576 B | bandwidth | 1.25e+10 B/s | higher
        """,
    },
    "velocity-bench": {
        "velocity-bench.txt": """
            sobelfilter | time | 1.25 s | lower
            hashtable | throughput | 2.505e+08 keys/s | higher
            cudasift | time | 0.18 s | lower
            quicksilver | throughput | 1.015e+08 segments/s | higher
            dl-mnist | time | 3 s | lower
            svm | time | 0.125 s | lower
            easywave | time | 0.245 s | lower
        """
    },
    "vllm": {
        "sglang-serve.json": """
            {0} | request_throughput | 2.5 requests/s | higher
            {0} | input_throughput | 640 tokens/s | higher
            {0} | output_throughput | 320 tokens/s | higher
            {0} | median_e2e_latency | 3.2 s | lower
            {0} | mean_ttft | 0.085 s | lower
        """.format("serve request_rate=inf max_concurrency=8"),
        "sglang-one-batch.json": """
            {0} | prefill_latency | 0.125 s | lower
            {0} | prefill_throughput | 8192 tokens/s | higher
            {0} | median_decode_latency | 0.02 s | lower
        """.format("batch batch_size=4 input_len=256 output_len=16"),
        "vllm-latency.json": """
            latency | time | 0.5 s | lower
            latency | mean_latency | 0.52 s | lower
            latency | p99_latency | 0.56 s | lower
        """,
        "vllm-throughput.json": """
            throughput | requests_per_second | 2.5 requests/s | higher
            throughput | tokens_per_second | 1800 tokens/s | higher
        """,
        "vllm-serve.json": """
            {0} | request_throughput | 7.5 requests/s | higher
            {0} | output_throughput | 950 tokens/s | higher
            {0} | median_ttft | 0.045 s | lower
            {0} | p99_ttft | 0.12 s | lower
        """.format("serve small num_prompts=200 request_rate=8"),
    },
}
CASES = [
    pytest.param(format_name, file, rows, id=file)
    for format_name, samples in EXPECTED.items()
    for files, rows in samples.items()
    for file in files.split()
]


@pytest.mark.parametrize(("format_name", "file", "rows"), CASES)
def test_a_sample_gives_its_rows_detected_or_named(format_name, file, rows):
    reading = read_path(SAMPLES / file)
    assert reading.format == format_name
    assert described(reading) == sorted(filter(None, map(str.strip, rows.splitlines())))
    assert read_path(SAMPLES / file, format_name.upper()) == reading


def test_every_format_has_a_sample_and_a_line_in_the_docs():
    page = (SAMPLES.parents[2] / "docs" / "formats.md").read_text(encoding="utf-8")
    assert EXPECTED.keys() == FORMATS.keys()
    assert [name for name in FORMATS if f"| `{name}` |" not in page] == []


@pytest.mark.parametrize(
    ("file", "machine"),
    [
        ("workload", Machine("MI300X", "gfx942", 1, 304, "SPX/NPS1", rocm="6.4.1")),
        ("primbench.json", Machine("MI325X", "gfx942", 1)),
        ("blas-bench.txt", Machine(None, "gfx942", 1)),
        ("rccl-tests.txt", Machine("MI300X", None, 1)),
        ("llama-bench.csv", Machine("MI300X", None, 1)),
        ("sycl-bench.csv", Machine("MI210", None, 1)),
        ("babelstream.txt", Machine("MI210", None, 1)),
        ("test-backend-ops.txt", Machine("MI210", None, 1)),
        ("google-benchmark.json", None),
    ],
)
def test_a_file_that_names_its_gpu(file, machine):
    assert read_path(SAMPLES / file).machine == machine


def test_roofline_keeps_low_and_high_under_their_odd_headers():
    bounds = {row.metric: row.bounds for row in read_path(SAMPLES / "roofline.csv").rows}
    assert bounds["HBMBw"] == (1399.5e9, 1401.5e9)
    assert bounds["MFMAI8Ops"] == (159000e9, 161001e9)
