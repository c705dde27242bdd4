ARCH ?= gfx90a
HIPFLAGS = -O3 -std=c++17 --offload-arch=$(ARCH) -Isrc
export HIP_PLATFORM = amd

build/bench: bench/bench.cpp src/kernels.h build/libkernels.so
	hipcc $(HIPFLAGS) $< -Lbuild -lkernels -lbenchmark -lpthread -o $@

build/libkernels.so: src/kernels.cpp src/kernels.h
	mkdir -p build
	hipcc $(HIPFLAGS) -fPIC -shared $< -o $@
