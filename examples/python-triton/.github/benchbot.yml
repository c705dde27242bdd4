title: Triton kernels

runners:
  mi300: {labels: [self-hosted, gfx942], image: "docker.io/rocm/pytorch:latest", gpus: 1}

suites:
  kernels:
    paths: ["src/**", "benchmarks/**", pyproject.toml]
    python: true  # a virtual environment for each side, which sees the image's torch and Triton
    build: pip install --no-deps --editable .
    benchmarks:
      softmax:
        # Head's script for both sides. It lies apart from the package, so each imports its own.
        run: python "$BENCHBOT_HEAD/benchmarks/softmax.py"
