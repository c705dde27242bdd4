// Fifty ordinary cases: ten kernels, bound by arithmetic, branches, memory or the allocator.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <string>
#include <unordered_set>
#include <vector>

using Numbers = std::vector<unsigned>;

template <typename Kernel>
void Add(const char* name, Kernel kernel) {
  auto measure = [kernel](benchmark::State& state) {
    Numbers numbers(state.range(0));
    std::generate(numbers.begin(), numbers.end(), std::mt19937(1));
    for (auto _ : state) {
      auto result = kernel(numbers);
      benchmark::DoNotOptimize(result);
      benchmark::ClobberMemory();
    }
  };
  benchmark::RegisterBenchmark(name, measure)->RangeMultiplier(4)->Range(64, 16384);
}

int main(int argc, char** argv) {
  Add("sum", [](const Numbers& v) { return std::accumulate(v.begin(), v.end(), 0u); });
  Add("dot", [](const Numbers& v) { return std::inner_product(v.begin(), v.end(), v.begin(), 0.0); });
  Add("max", [](const Numbers& v) { return *std::max_element(v.begin(), v.end()); });
  Add("copy", [](const Numbers& v) { return v; });
  Add("sort", [](Numbers v) { std::sort(v.begin(), v.end()); return v; });
  Add("heap", [](Numbers v) { std::make_heap(v.begin(), v.end()); return v; });
  Add("tree", [](const Numbers& v) { return std::set<unsigned>(v.begin(), v.end()).size(); });
  Add("hash", [](const Numbers& v) { return std::unordered_set<unsigned>(v.begin(), v.end()).size(); });
  Add("log", [](const Numbers& v) { double sum = 0; for (auto n : v) sum += std::log1p(n); return sum; });
  Add("print", [](const Numbers& v) { std::string text; for (auto n : v) text += std::to_string(n); return text; });
  benchmark::Initialize(&argc, argv);
  benchmark::RunSpecifiedBenchmarks();
}
