#include "kernels.h"

namespace kernels {
namespace {

constexpr int kBlock = 256;
constexpr int kTile = 32;

__global__ void saxpy_kernel(float a, const float* x, float* y, int count) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < count) y[i] += a * x[i];
}

__global__ void transpose_kernel(const float* in, float* out, int side) {
  // The extra column keeps a tile's columns out of one LDS bank.
  __shared__ float tile[kTile][kTile + 1];
  int x = blockIdx.x * kTile + threadIdx.x;
  int y = blockIdx.y * kTile + threadIdx.y;
  if (x < side && y < side) tile[threadIdx.y][threadIdx.x] = in[y * side + x];
  __syncthreads();
  x = blockIdx.y * kTile + threadIdx.x;
  y = blockIdx.x * kTile + threadIdx.y;
  if (x < side && y < side) out[y * side + x] = tile[threadIdx.x][threadIdx.y];
}

}  // namespace

void saxpy(float a, const float* x, float* y, int count, hipStream_t stream) {
  saxpy_kernel<<<(count + kBlock - 1) / kBlock, kBlock, 0, stream>>>(a, x, y, count);
}

void transpose(const float* in, float* out, int side, hipStream_t stream) {
  const int tiles = (side + kTile - 1) / kTile;
  transpose_kernel<<<dim3(tiles, tiles), dim3(kTile, kTile), 0, stream>>>(in, out, side);
}

}  // namespace kernels
