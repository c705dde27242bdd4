# What the build needs on top of ROCm. On each runner, once:
#   docker build --tag localhost/hip-kernels - <runner.Dockerfile
FROM docker.io/rocm/dev-ubuntu-24.04:7.0
RUN apt-get update \
    && apt-get install -y --no-install-recommends libbenchmark-dev make \
    && rm -rf /var/lib/apt/lists/*
