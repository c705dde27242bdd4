"""Lines that GPU tools print for their rarer commands, and the GPUs that they name."""

import json

import pytest

from tests.support.formats import compared, described, read, sample

ACTIVATION = (
    "MIOpenDriver activ -n 1 -t 1\nGPU Kernel Min Time Forward Activation Elapsed: 0.01 ms\n"
)
STATS = "stats: name, bytesRead, bytesWritten, GB/s, timeMs\nstats: fwd-activ, 1000, 1000, 0.2, "
MEAN = "GPU Kernel Avg Time Forward Activation Elapsed: 0.020000 ms, for 9 iterations.\n"


@pytest.mark.parametrize(
    ("rest", "time", "bandwidth"),
    [(f"{MEAN}{STATS}0.020000\n", "2e-05", "1e+08"), (f"{STATS}-nan\n", "1e-05", "2e+08")],
)
def test_miopens_mean_or_else_its_only_iteration(rest, time, bandwidth):
    assert described(read(ACTIVATION + rest)) == [
        f"Forward Activation activ -n 1 | bandwidth | {bandwidth} B/s | higher",
        f"Forward Activation activ -n 1 | time | {time} s | lower",
    ]


def test_miopens_recurrent_networks_name_their_direction_above_the_time():
    text = "MIOpenDriver rnn -n 4 -t 1 -w 1\n" + "".join(
        f"{title} RNN time results:\nGPU Kernel Time Elapsed: {time} ms\n"
        "Wall-clock Time Elapsed: 9.0 ms\n"
        for title, time in (("Forward", 2.0), ("Backward Data", 3.0))
    )
    assert described(read(text)) == [
        "Backward Data RNN rnn -n 4 | time | 0.003 s | lower",
        "Backward Data RNN rnn -n 4 | wall time | 0.009 s | lower",
        "Forward RNN rnn -n 4 | time | 0.002 s | lower",
        "Forward RNN rnn -n 4 | wall time | 0.009 s | lower",
    ]


def test_miopens_wall_time_belongs_to_the_kernel_time_below_it():
    text = (
        "MIOpenDriver conv -n 1 -t 1 -w 1\n"
        "Wall-clock Time Forward Conv. Elapsed: 3.0 ms, Auxiliary API calls: 20.5 ms\n"
        "GPU Kernel Time Forward Conv. Elapsed: 2.0 ms (average)\n"
        "GPU Kernel Time Forward Conv. Bias Elapsed: 1.0 ms\n"
    ) + ACTIVATION.replace("\n", "\nWall-clock Time Forward GPU Activation Elapsed: 5.0 ms\n", 1)
    assert [row for row in described(read(text + MEAN)) if "wall time" in row] == [
        "Forward Activation activ -n 1 | wall time | 0.005 s | lower",
        "Forward Conv conv -n 1 | wall time | 0.003 s | lower",
    ]


@pytest.mark.parametrize("before", ["", ACTIVATION])
def test_miopens_fusions_are_named_by_their_mode(before):
    text = before + "".join(
        f"MIOpenDriver CBAInfer -F {mode} -n 8 -i 10 -t 1 -w 1\n"
        f"Wall-clock Time Elapsed: {mode}.5 ms, for 9 iterations.\n"
        "GPU Fused Kernel Min Time Elapsed: 1.0 ms\n"
        f"GPU Fused Kernel Avg Time Elapsed: {mode}.0 ms, for 9 iterations.\n"
        for mode in (2, 4)
    )
    assert [row for row in described(read(text)) if "activ" not in row] == [
        "Fused CBAInfer -F 2 -n 8 | time | 0.002 s | lower",
        "Fused CBAInfer -F 2 -n 8 | wall time | 0.0025 s | lower",
        "Fused CBAInfer -F 4 -n 8 | time | 0.004 s | lower",
        "Fused CBAInfer -F 4 -n 8 | wall time | 0.0045 s | lower",
    ]


def test_ck_profilers_grouped_gemm_is_named_by_all_its_groups():
    text = "".join(
        f"group: {group} a_m_k[{group}]:dim 2, lengths {{{m}, 64}}, strides {{64, 1}}, "
        f"b_k_n[{group}]:dim 2, lengths {{64, 32}}, strides {{1, 64}}\n"
        for group, m in enumerate((256, 512))
    )
    rows = described(read(f"{text}Best Perf: 2 ms, 4 TFlops, 100 GB/s, Grouped<256>, KBatch = 2\n"))
    assert "a_m_k=256x64,512x64 b_k_n=64x32,64x32 | time | 0.002 s | lower" in rows


def ggml(model, arch):
    return (
        f"  Device 0: {model}, {arch}:sramecc+:xnack- (0x0), VMM: no, Wave Size: 64\n"
        f"Backend 1/2: ROCm0\n  Device description: {model}\n"
        "  ADD(type=f32):   8190 runs -     4.00 us/run -       48 kB/run -   11.44 GB/s\n"
    )


@pytest.mark.parametrize(
    ("model", "arch", "verdict"),
    [
        ("AMD Radeon Graphics", "gfx90a", "incomparable"),
        ("AMD Instinct MI300X", "gfx942", "unchanged"),
    ],
)
def test_a_gpu_that_the_driver_has_no_name_for_is_known_by_its_target(model, arch, verdict):
    rows = compared(ggml("AMD Radeon Graphics", "gfx942"), ggml(model, arch)).rows
    assert {row.verdict for row in rows} == {verdict}


def test_nvbench_names_the_gpu_that_it_ran_on():
    def run(device):
        document = json.loads(sample("nvbench.json"))
        document["devices"] = [{"id": 0, "name": "MI210"}, {"id": 1, "name": "MI300X"}]
        state = document["benchmarks"][0]["states"][0]
        state |= {"device": device, "name": f"Device={device} T=I8"}
        return json.dumps(document)

    assert "MI210 → MI300X" in compared(run(0), run(1)).rows[0].reason
