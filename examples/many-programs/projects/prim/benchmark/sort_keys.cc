#include "harness.h"
#include "sort.h"

static void keys(benchmark::State& state) { time_on_input(state, sorted_keys); }
BENCHMARK(keys)->Arg(4096);
