#pragma once
#include <benchmark/benchmark.h>
#include <vector>

template <typename Function>
void time_on_input(benchmark::State& state, Function function) {
  std::vector<long> in(state.range(0)), out(in.size());
  for (std::size_t i = 0; i < in.size(); ++i) in[i] = i * 7919 % 1009;
  for (auto _ : state) {
    function(in, out);
    benchmark::DoNotOptimize(out.data());
    benchmark::ClobberMemory();
  }
}
