title: Demo kernels
threshold: 10%  # wide, since the demo may share its CPU with anything
rounds: {max: 60, time: 40s}
suites:
  kernels:
    benchmarks:
      cpu:
        run: python3 bench.py
