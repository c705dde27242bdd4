#include <benchmark/benchmark.h>

#include "kernels.h"

namespace {

// Times `launch` with the GPU's own events, on two zeroed buffers of `count` floats.
// A HIP error becomes an error row, which benchbot reports as a failure.
template <typename Launch>
void measure(benchmark::State& state, int count, int passes, Launch launch) {
  const auto ok = [&](hipError_t status) {
    if (status != hipSuccess) state.SkipWithError(hipGetErrorString(status));
    return status == hipSuccess;
  };
  const size_t bytes = count * sizeof(float);
  float* memory = nullptr;
  hipEvent_t start = nullptr, stop = nullptr;
  if (ok(hipMalloc(&memory, 2 * bytes)) && ok(hipMemset(memory, 0, 2 * bytes)) &&
      ok(hipEventCreate(&start)) && ok(hipEventCreate(&stop))) {
    for (auto _ : state) {
      if (!ok(hipEventRecord(start))) break;
      launch(memory, memory + count);
      float milliseconds = 0;
      if (!ok(hipGetLastError()) || !ok(hipEventRecord(stop)) || !ok(hipEventSynchronize(stop)) ||
          !ok(hipEventElapsedTime(&milliseconds, start, stop))) {
        break;
      }
      state.SetIterationTime(milliseconds / 1e3);
    }
    state.SetBytesProcessed(state.iterations() * passes * bytes);
  }
  if (start) ok(hipEventDestroy(start));
  if (stop) ok(hipEventDestroy(stop));
  if (memory) ok(hipFree(memory));
}

void saxpy(benchmark::State& state) {
  const int count = state.range(0);
  measure(state, count, 3, [=](float* x, float* y) { kernels::saxpy(2, x, y, count, nullptr); });
}

void transpose(benchmark::State& state) {
  const int side = state.range(0);
  measure(state, side * side, 2,
          [=](float* in, float* out) { kernels::transpose(in, out, side, nullptr); });
}

BENCHMARK(saxpy)->Arg(1 << 20)->Arg(1 << 26)->UseManualTime();
BENCHMARK(transpose)->Arg(1024)->Arg(8192)->UseManualTime();

}  // namespace

BENCHMARK_MAIN();
