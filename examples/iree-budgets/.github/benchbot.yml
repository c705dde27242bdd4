title: IREE

runners:
  mi250: {labels: [self-hosted, gfx90a], image: "docker.io/rocm/dev-ubuntu-24.04:7.0", gpus: 1}
  mi300: {labels: [self-hosted, gfx942], image: "docker.io/rocm/dev-ubuntu-24.04:7.0", gpus: 1}

suites:
  model:
    paths: [model.mlir, requirements.txt, "*.sh"]
    python: true
    build: pip install --quiet --requirement requirements.txt && ./compile.sh
    baseline: none  # budgets only; remove this line to compare with base as well
    benchmarks:
      inference: {run: ./time.sh, retries: 2}
      statistics: {results: [build/statistics.json]}
      binary: {sizes: [build/model-hip.vmfb]}

budgets:
  - {benchmark: statistics, metric: dispatches, equals: 2}
  - {benchmark: binary, metric: size, gpu: gfx90a, max: 25300 B}
  - {benchmark: binary, metric: size, gpu: gfx942, max: 26300 B}
  # Placeholders, which a CPU meets too. Fit them to your GPUs with `benchbot check --update`.
  - {benchmark: inference, metric: time, gpu: gfx90a, max: 500 ms}
  - {benchmark: inference, metric: time, gpu: gfx942, max: 400 ms}
