// Asks NVIDIA's cuda_occupancy.h. Each line of input gives a chip and a kernel, and each line of
// output the warps that fit on a multiprocessor. With 0 threads, the header chooses the block.
#include <cuda_occupancy.h>

#include <iostream>

int main() {
  int sm, warps, kib, threads, registers, shared, barriers;
  while (std::cin >> sm >> warps >> kib >> threads >> registers >> shared >> barriers) {
    cudaOccDeviceProp chip;
    chip.computeMajor = sm / 10;
    chip.computeMinor = sm % 10;
    chip.maxThreadsPerBlock = 1024;
    chip.maxThreadsPerMultiprocessor = 32 * warps;
    chip.regsPerBlock = chip.regsPerMultiprocessor = 65536;
    chip.warpSize = 32;
    chip.numSms = 1;
    chip.reservedSharedMemPerBlock = sm >= 80 ? 1024 : 0;
    chip.sharedMemPerBlock = 48 * 1024;
    chip.sharedMemPerMultiprocessor = kib * 1024;
    chip.sharedMemPerBlockOptin = kib * 1024 - chip.reservedSharedMemPerBlock;

    cudaOccFuncAttributes kernel;
    kernel.maxThreadsPerBlock = 1024;
    kernel.numRegs = registers;
    kernel.sharedSizeBytes = shared;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.numBlockBarriers = barriers;

    cudaOccDeviceState state;
    cudaOccResult result;
    int grid;
    if (!threads && cudaOccMaxPotentialOccupancyBlockSize(&grid, &threads, &chip, &kernel, &state))
      return 1;
    if (!threads) threads = 32;  // no block fits
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &chip, &kernel, &state, threads, 0))
      return 1;
    std::cout << result.activeBlocksPerMultiprocessor * ((threads + 31) / 32) << "\n";
  }
}
