title: HIP kernels

runners:
  mi300:
    labels: [self-hosted, gfx942]
    image: localhost/hip-kernels  # from runner.Dockerfile
    gpus: 1
    pin-cpus: true

suites:
  kernels:
    paths: ["src/**", "bench/**", Makefile]
    build: make ARCH="${BENCHBOT_GPU_ARCH:-gfx90a}"
    env: {LD_LIBRARY_PATH: "$BENCHBOT_CHECKOUT/build:$LD_LIBRARY_PATH"}
    benchmarks:
      bench:
        run: build/bench --benchmark_format=json
      library:
        sizes: [build/libkernels.so]
        threshold: 10%
