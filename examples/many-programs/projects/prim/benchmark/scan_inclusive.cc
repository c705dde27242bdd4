#include "harness.h"
#include "scan.h"

static void inclusive(benchmark::State& state) { time_on_input(state, inclusive_sums); }
BENCHMARK(inclusive)->Arg(4096);
