title: Compute Benchmarks

runners:
  pvc:
    labels: [self-hosted, L0_PERF]
    gpus: 0  # benchbot allots only AMD GPUs
    env:
      SYCL: /opt/sycl
      DATA: /opt/benchmark-data
      ADAPTER: level_zero_v2
      ZE_AFFINITY_MASK: 0
      PATH: $SYCL/bin:$PATH
      # The programs are the same for both sides. These two give each side its own library.
      LD_LIBRARY_PATH: $BENCHBOT_CHECKOUT/install/lib:$SYCL/lib:$LD_LIBRARY_PATH
      UR_ADAPTERS_FORCE_LOAD: $BENCHBOT_CHECKOUT/install/lib/libur_adapter_$ADAPTER.so

# With one `setup`, `build` and `env`, the suites share one build of each side.
suites:
  compute:
    setup: &setup for suite in compute velocity sycl-bench llama umf; do ./setup-suite.sh $suite; done
    build: &build |
      cmake -B build -DCMAKE_BUILD_TYPE=Release -DCMAKE_INSTALL_LIBDIR=lib -DUR_BUILD_TESTS=OFF \
        -DUR_BUILD_ADAPTER_L0=ON -DUR_BUILD_ADAPTER_L0_V2=ON -DUMF_DISABLE_HWLOC=ON
      cmake --build build -j "$(nproc)"
      cmake --install build --prefix install
    benchmarks:
      compute-benchmarks:
        run: '"$BENCHBOT_SHARED"/compute/build/bin/$TEST --csv --noHeaders'
        env:
          SUBMIT: --test=SubmitKernel --iterations=100000 --DiscardEvents=0 --MeasureCompletion=0 --Profiling=0 --NumKernels=10 --KernelExecTime=1
          IMMEDIATE: api_overhead_benchmark_sycl --test=ExecImmediateCopyQueue --iterations=100000 --IsCopyOnly=1 --MeasureCompletionTime=0 --size=1024
          MEMORY: memory_benchmark_sycl --iterations=10000
          IN_ORDER: $MEMORY --test=QueueInOrderMemcpy --IsCopyOnly=0 --destinationPlacement=Device --size=1024 --count=100
          THREADS: multithread_benchmark_ur --test=MemcpyExecute --Ioq=1 --MeasureCompletion=1 --UseQueuePerThread=1 --DstUSM=1
          LARGE: $THREADS --UseEvents=1 --AllocSize=102400 --iterations=10
          SMALL: $THREADS --UseEvents=1 --AllocSize=1024
          NO_EVENTS: $THREADS --UseEvents=0 --AllocSize=1024 --iterations=10 --SrcUSM=0 --NumOpsPerThread=4096
          GRAPH: graph_api_benchmark_sycl --test=SinKernelGraph --iterations=10000 --numKernels=100 --withCopyOffload=1 --immediateAppendCmdList=0
        matrix:
          - {name: sycl out of order, TEST: api_overhead_benchmark_sycl $SUBMIT --Ioq=0}
          - {name: sycl in order, TEST: api_overhead_benchmark_sycl $SUBMIT --Ioq=1}
          - {name: ur out of order, TEST: api_overhead_benchmark_ur $SUBMIT --Ioq=0}
          - {name: ur in order, TEST: api_overhead_benchmark_ur $SUBMIT --Ioq=1}
          - {name: on device, TEST: $IMMEDIATE --ioq=0 --src=Device --dst=Device}
          - {name: on host, TEST: $IMMEDIATE --ioq=1 --src=Host --dst=Host}
          - {name: from device, TEST: $IN_ORDER --sourcePlacement=Device}
          - {name: from host, TEST: $IN_ORDER --sourcePlacement=Host}
          - {name: QueueMemcpy, TEST: $MEMORY --test=QueueMemcpy --sourcePlacement=Device --destinationPlacement=Device --size=1024}
          - {name: StreamMemory, TEST: $MEMORY --test=StreamMemory --type=Triad --size=10240 --memoryPlacement=Device --useEvents=0 --contents=Zeros --multiplier=1}
          - {name: VectorSum, TEST: miscellaneous_benchmark_sycl --test=VectorSum --iterations=1000 --numberOfElementsX=512 --numberOfElementsY=256 --numberOfElementsZ=256}
          - {name: 1x400 usm, TEST: $LARGE --SrcUSM=1 --NumThreads=1 --NumOpsPerThread=400}
          - {name: 8x100 usm, TEST: $LARGE --SrcUSM=1 --NumThreads=8 --NumOpsPerThread=100}
          - {name: 8x400 usm, TEST: $SMALL --SrcUSM=1 --NumThreads=8 --NumOpsPerThread=400 --iterations=1000}
          - {name: 16x10 usm, TEST: $SMALL --SrcUSM=1 --NumThreads=16 --NumOpsPerThread=10 --iterations=10000}
          - {name: 1x400, TEST: $LARGE --SrcUSM=0 --NumThreads=1 --NumOpsPerThread=400}
          - {name: 8x100, TEST: $LARGE --SrcUSM=0 --NumThreads=8 --NumOpsPerThread=100}
          - {name: 8x400, TEST: $SMALL --SrcUSM=0 --NumThreads=8 --NumOpsPerThread=400 --iterations=1000}
          - {name: 16x10, TEST: $SMALL --SrcUSM=0 --NumThreads=16 --NumOpsPerThread=10 --iterations=10000}
          - {name: 1x4096, TEST: $NO_EVENTS --NumThreads=1}
          - {name: 4x4096, TEST: $NO_EVENTS --NumThreads=4}
          - {name: eager, TEST: $GRAPH --withGraphs=0}
          - {name: recorded, TEST: $GRAPH --withGraphs=1}

  velocity:
    setup: *setup
    build: *build
    benchmarks:
      workloads:
        # Three of them look for their data in ../../
        run: cd "$ROOT/build/$FOLDER" && ./$COMMAND
        env: {ROOT: $BENCHBOT_SHARED/velocity, OPENCV_IO_MAX_IMAGE_PIXELS: 1677721600, QS_DEVICE: GPU, PASSWORDS: ../../src/bitcracker/hash_pass}
        matrix:
          - {name: hashtable, FOLDER: hashtable, COMMAND: hashtable_sycl --no-verify}
          - {name: bitcracker, FOLDER: bitcracker, COMMAND: bitcracker -f $PASSWORDS/img_win8_user_hash.txt -d $PASSWORDS/user_passwords_60000.txt -b 60000}
          - {name: cudasift, FOLDER: cudaSift, COMMAND: cudaSift}
          - {name: quicksilver, FOLDER: QuickSilver, COMMAND: qs -i ../../src/QuickSilver/Examples/AllScattering/scatteringOnly.inp}
          - {name: sobelfilter, FOLDER: sobel_filter, COMMAND: sobel_filter -i ../../sobel_filter_data/silverfalls_32Kx32K.png -n 5}
          - {name: dl-cifar, FOLDER: dl-cifar, COMMAND: dl-cifar_sycl}
          - {name: dl-mnist, FOLDER: dl-mnist, COMMAND: dl-mnist-sycl -conv_algo ONEDNN_AUTO, NEOReadDebugKeys: 1, DisableScratchPages: 0}
          - {name: svm, FOLDER: svm, COMMAND: svm_sycl ../../src/svm/SYCL/a9a ../../src/svm/SYCL/a.m}
      easywave:
        run: >-
          "$ROOT"/build/easywave/easyWave_sycl -time 120
          -grid "$ROOT"/examples/e2Asean.grd -source "$ROOT"/examples/BengkuluSept2007.flt
        env: {ROOT: $BENCHBOT_SHARED/velocity}
        results: easywave.log

  sycl-bench:
    setup: *setup
    build: *build
    benchmarks:
      programs:
        run: '"$BENCHBOT_SHARED"/sycl-bench/build/$name --warmup-run --num-runs=3 --size=$SIZE --output=sycl-bench.csv'
        results: sycl-bench.csv
        matrix:
          - {name: dag_task_throughput_independent, SIZE: 32768}
          - {name: dag_task_throughput_sequential, SIZE: 327680}
          - {name: host_device_bandwidth, SIZE: 512}
          - {name: local_mem, SIZE: 10240000}
          - {name: reduction, SIZE: 10240000}
          - {name: segmentedreduction, SIZE: 102400000}
          - {name: scalar_prod, SIZE: 102400000}
          - {name: usm_allocation_latency, SIZE: 1024000000}
          - {name: usm_instr_mix, SIZE: 8192}
          - {name: vec_add, SIZE: 102400000}
          - {name: 2mm, SIZE: 512}
          - {name: 3mm, SIZE: 512}
          - {name: atax, SIZE: 8192}
          - {name: kmeans, SIZE: 700000000}
          - {name: lin_reg_coeff, SIZE: 1638400000}
          - {name: mol_dyn, SIZE: 8196}

  llama:
    setup: *setup
    build: *build
    benchmarks:
      llama-bench:
        run: '"$ROOT"/build/bin/llama-bench --output csv -n 128 -p 512 -b 128,256,512 --model "$ROOT"/Phi-3-mini-4k-instruct-q4.gguf'
        env: {ROOT: $BENCHBOT_SHARED/llama}

  umf:
    setup: *setup
    build: *build
    benchmarks:
      umf-benchmark:
        run: '"$BENCHBOT_SHARED"/umf/build/benchmark/umf-benchmark --benchmark_format=csv'

rows:
  - {suite: compute, row: "SubmitKernel*", group: api}
  - {suite: compute, row: "ExecImmediate*", group: api}
  - {suite: compute, row: "Queue*", group: memory}
  - {suite: compute, row: "StreamMemory*", group: memory}
  - {suite: compute, row: "VectorSum*", group: miscellaneous}
  - {suite: compute, row: "MemcpyExecute*", group: multithread}
  - {suite: compute, row: "SinKernelGraph*", group: graph}
  - {suite: velocity, group: Velocity-Bench}
  - {suite: sycl-bench, row: "Runtime_*", group: Runtime}
  - {suite: sycl-bench, row: "MicroBench_*", group: MicroBench}
  - {suite: sycl-bench, row: "Pattern_*", group: Pattern}
  - {suite: sycl-bench, row: "ScalarProduct_*", group: ScalarProduct}
  - {suite: sycl-bench, row: "USM_*", group: USM}
  - {suite: sycl-bench, row: "VectorAddition_*", group: VectorAddition}
  - {suite: sycl-bench, row: "Polybench_*", group: Polybench}
  - {suite: sycl-bench, row: "Kmeans_*", group: Kmeans}
  - {suite: sycl-bench, row: "LinearRegressionCoeff_*", group: LinearRegressionCoeff}
  - {suite: sycl-bench, row: "MolecularDynamics*", group: MolecularDynamics}
  - {suite: llama, group: llama.cpp}
  - {suite: umf, row: "*/alloc/*", group: alloc}
  - {suite: umf, row: "*/multiple_malloc_free/*", group: multiple}
  - {suite: umf, metric: "*memory_*", better: lower}
