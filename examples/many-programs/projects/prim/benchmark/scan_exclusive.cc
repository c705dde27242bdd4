#include "harness.h"
#include "scan.h"

static void exclusive(benchmark::State& state) { time_on_input(state, exclusive_sums); }
BENCHMARK(exclusive)->Arg(4096);
