#!/usr/bin/env bash
# Compiles for the GPU that benchbot allotted, which needs no ROCm, and for the CPU.
set -euo pipefail
mkdir -p build
iree-compile model.mlir -o build/model-hip.vmfb \
  --iree-hal-target-device=hip --iree-rocm-target="${BENCHBOT_GPU_ARCH:-gfx942}" \
  --iree-scheduling-dump-statistics-format=json \
  --iree-scheduling-dump-statistics-file=build/statistics.json
iree-compile model.mlir -o build/model-local-sync.vmfb \
  --iree-hal-target-device=local --iree-hal-local-target-device-backends=llvm-cpu \
  --iree-llvmcpu-target-cpu=generic
