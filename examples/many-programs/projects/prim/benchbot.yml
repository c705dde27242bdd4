# Paths start at the top of the repository, as in the main config.
suites:
  prim:
    paths: ["projects/prim/**"]
    build: |
      cmake -S projects/prim -B build -DCMAKE_BUILD_TYPE=Release
      cmake --build build --parallel "$(nproc)"
    env: {FLAGS: --benchmark_format=json --benchmark_min_time=0.05}
    threshold: 10%
    shards: 2
    benchmarks:
      scan:
        run: $PROGRAM $FLAGS
        matrix: {PROGRAM: {files: "build/benchmark_scan_*"}}
        paths: ["projects/prim/**/*scan*"]
      sort:
        run: $PROGRAM $FLAGS
        matrix: {PROGRAM: {files: "build/benchmark_sort_*"}}
        paths: ["projects/prim/**/*sort*"]
