title: IREE

checkout: {merge: true, submodules: true}

runners:
  mi300: {labels: [self-hosted, gfx942], image: "docker.io/rocm/dev-ubuntu-24.04:7.0", gpus: 1}

suites:
  models:
    paths: &paths ["compiler/**", "runtime/**", "third_party/**"]
    python: true
    # One build serves both suites. Each side's own compiler compiles head's model.
    build: &build |
      pip install --force-reinstall "$BENCHBOT_INPUT"/*.whl
      iree-compile "$BENCHBOT_HEAD/benchmarks/model.mlir" -o model.vmfb \
        --iree-hal-target-device=hip --iree-rocm-target="$BENCHBOT_GPU_ARCH" \
        --iree-scheduling-dump-statistics-format=json \
        --iree-scheduling-dump-statistics-file=statistics.json
    benchmarks:
      inference:
        run: >-
          iree-benchmark-module --module=model.vmfb --function=main $INPUT $INPUT $INPUT
          --device=hip --device_allocator=caching --benchmark_format=json
        env: {INPUT: --input=256x256xf32=1}
        retries: 3

  compilation:
    paths: *paths
    python: true
    build: *build
    baseline: none  # budgets only
    benchmarks:
      statistics: {results: statistics.json}
      binary: {sizes: model.vmfb}

budgets:
  - {suite: compilation, metric: dispatches, max: 2}
  - {suite: compilation, metric: size, gpu: gfx942, max: 26300 B}
