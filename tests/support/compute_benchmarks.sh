#!/bin/bash
# Stands in for git's fetches, CMake and every program of the Compute Benchmarks example, by the
# name that it is called under. A program's times are the number in the adapter that it loads.
set -eu
program="${0##*/}"

make_programs() { # BUILD
  case "$PWD/$1" in
  */compute/build) names=(bin/{api_overhead,memory,miscellaneous,graph_api}_benchmark_sycl bin/{api_overhead,multithread}_benchmark_ur) ;;
  */velocity/build/*) names=(hashtable_sycl bitcracker cudaSift easyWave_sycl qs sobel_filter dl-cifar_sycl dl-mnist-sycl svm_sycl) ;;
  */sycl-bench/build) names=("${!SYCL_BENCH[@]}") ;;
  */llama/build) names=(bin/llama-bench) ;;
  */umf/build) names=(benchmark/umf-benchmark) ;;
  *) names=() ;;
  esac
  mkdir -p "$1"/{bin,benchmark}
  for name in "${names[@]}"; do ln -s "$0" "$1/$name"; done
}

declare -A SYCL_BENCH=(
  [dag_task_throughput_independent]=Runtime_IndependentDAGTaskThroughput_SingleTask
  [dag_task_throughput_sequential]=Runtime_DAGTaskThroughput_SingleTask
  [host_device_bandwidth]=MicroBench_HostDeviceBandwidth_1D_H2D_Contiguous
  [local_mem]=MicroBench_LocalMem_fp32_4096
  [reduction]=Pattern_Reduction_NDRange_int32
  [segmentedreduction]=Pattern_SegmentedReduction_NDRange_fp32
  [scalar_prod]=ScalarProduct_NDRange_fp32
  [usm_allocation_latency]=USM_Allocation_latency_fp32_host
  [usm_instr_mix]=USM_Instr_Mix_fp32_device_1:1mix_with_init_no_prefetch
  [vec_add]=VectorAddition_fp32
  [2mm]=Polybench_2mm [3mm]=Polybench_3mm [atax]=Polybench_Atax
  [kmeans]=Kmeans_fp32 [lin_reg_coeff]=LinearRegressionCoeff_fp32 [mol_dyn]=MolecularDynamics
)

case "$program" in
git)
  [ -z "${BENCHBOT_SHARED-}" ] && exec "$REAL_GIT" "$@"
  exit 0
  ;;
cmake)
  case "$1" in
  --build) echo "$PWD/$2" >>"$JOURNAL" && make_programs "$2" ;;
  -S) [ ! -d "$2/adapters" ] || cat "$2"/adapters/* >/dev/null ;; # a build reads its sources
  --install) mkdir -p "$4/lib" && if [ -d adapters ]; then cp adapters/* "$4/lib"; fi ;;
  esac
  exit 0
  ;;
esac

read -r cost <"$UR_ADAPTERS_FORCE_LOAD"
rate=$((6000 / cost))
declare -A option
for word; do
  [[ $word == --*=* ]] && word="${word#--}" && option["${word%%=*}"]="${word#*=}"
done

case "$program" in
*_benchmark_*)
  parameters=""
  for word; do
    case "$word" in --test=* | --iterations=*) ;; --*=*) parameters+=" ${word#--}" ;; esac
  done
  start="${option[test]}(api=${program##*_}$parameters)"
  echo "TestCase,Mean,Median,StdDev,Min,Max,Type"
  case "$start" in
  StreamMemory*) echo "$start,$rate.5,$rate.0,3.10%,1.0,999.0,[CPU],[GB/s]" ;;
  VectorSum*) echo "$start,$rate.5,$rate.0,0.40%,1.0,999.0,[GPU],bw [GB/s]" ;;
  "SubmitKernel(api=ur"*)
    echo "$start,${cost}100.0,${cost}000.0,6.00%,1.0,99999.0,[CPU],hw instructions [count]"
    echo "$start,$cost.5,$cost.0,150.00%,1.0,999.0,[CPU],time [us]"
    ;;
  *) echo "$start,$cost.5,$cost.0,4.00%,1.0,999.0,[CPU],[us]" ;;
  esac
  ;;
hashtable_sycl) printf 'hashtable - total time for whole calculation: 0.3 s\n%s.0 million keys/second\n' "$rate" ;;
bitcracker | sobel_filter | dl-*)
  name="${program%[-_]sycl}"
  printf 'time to subtract from total: 0.5 s\n%s - total time for whole calculation: %s.0 s\n' "${name/_/}" "$cost"
  ;;
cudaSift) printf 'Number of matching features: 10 12 30%% 1 2\nAvg workload time = %s.0 ms\n' "$cost" ;;
qs) echo "Figure Of Merit     $rate.0 [Num Mega Segments / Cycle Tracking Time]" ;;
svm_sycl) printf 'Processing elapsed time : 0.0700 s\nTotal      elapsed time : %s.0 s\n' "$cost" ;;
easyWave_sycl) printf 'Model time = 0%s:00:00,   elapsed: %s msec\n' 1 3 2 "$cost" >>easywave.log ;;
llama-bench)
  echo "build_commit,model_filename,n_batch,n_prompt,n_gen,avg_ts,stddev_ts"
  for batch in 128 256 512; do
    printf '"abc1234","%s","%s",%s,"%s.0","0.5"\n' "${!#}" $batch '"512","0"' "${rate}0" "${!#}" $batch '"0","128"' "$rate"
  done
  ;;
umf-benchmark)
  echo "name,iterations,real_time,cpu_time,time_unit,bytes_per_second,items_per_second,label,error_occurred,error_message"
  for name in {glibc,'proxy_pool<os_provider>'}/{alloc,multiple_malloc_free}/size:4096/threads:1; do
    echo "\"$name\",5000,$cost,$cost,ns,,,,,"
  done
  ;;
*)
  {
    echo "# Benchmark name,Verification,local-size,problem-size,run-time-median"
    echo "${SYCL_BENCH[$program]},PASS,256,${option[size]},0.0${cost}000"
  } >>"${option[output]}"
  ;;
esac
