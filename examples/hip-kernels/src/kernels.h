#pragma once

#include <hip/hip_runtime.h>

// All pointers are device memory. Each call only enqueues its kernel.
namespace kernels {

// y = a * x + y
void saxpy(float a, const float* x, float* y, int count, hipStream_t stream);

// `in` and `out` are square, with `side` rows.
void transpose(const float* in, float* out, int side, hipStream_t stream);

}  // namespace kernels
