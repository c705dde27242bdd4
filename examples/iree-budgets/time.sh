#!/usr/bin/env bash
# Times the model on the GPU, or on the CPU where there is none or DEVICE=local-sync says so.
set -euo pipefail
default="${BENCHBOT_GPU_ARCH:+hip}"
device="${DEVICE:-${default:-local-sync}}"
input=--input=256x256xf32=1
iree-benchmark-module --module="build/model-$device.vmfb" --device="$device" --function=main \
  "$input" "$input" "$input" --benchmark_min_time=0.1s --benchmark_format=json
