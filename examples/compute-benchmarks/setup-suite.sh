#!/usr/bin/env bash
# Builds one suite's programs into $BENCHBOT_SHARED, unless this version of the script already has.
set -euo pipefail
root="$BENCHBOT_SHARED/$1"
stamp="$root/done-$(sha256sum <"$0" | cut -c -16)"
[ -e "$stamp" ] && exit
rm -rf "$root"
mkdir -p "$root"
cd "$root"
export CC=clang CXX=clang++

fetch() { # REPOSITORY COMMIT
  git init --quiet src
  git -C src fetch --quiet --depth=1 "https://github.com/$1" "$2"
  git -C src checkout --quiet FETCH_HEAD
  git -C src submodule update --quiet --init --recursive --depth=1
}

compile() { # SOURCE BUILD [OPTION]...
  cmake -S "$1" -B "$2" -DCMAKE_BUILD_TYPE=Release "${@:3}"
  cmake --build "$2" -j "$(nproc)"
}

case "$1" in
compute)
  # A pinned copy to link against, since a set-up must not build the code that is measured.
  # It has no adapter, and each side's library takes its place in a launch.
  mkdir pinned
  (cd pinned && fetch oneapi-src/unified-runtime 04882ba3abd976df81455ea5142b6b0d7c306efc)
  compile pinned/src ur-build -DUR_BUILD_TESTS=OFF -DUMF_DISABLE_HWLOC=ON -DCMAKE_INSTALL_LIBDIR=lib
  cmake --install ur-build --prefix ur
  fetch intel/compute-benchmarks 9369275026229b182bc4a555b73c2ec995a9e2b7
  compile src build -DBUILD_SYCL=ON -DSYCL_COMPILER_ROOT="$SYCL" -DALLOW_WARNINGS=ON \
    -DBUILD_UR=ON -Dunified-runtime_DIR="$root/ur/lib/cmake/unified-runtime"
  ;;
velocity)
  fetch oneapi-src/Velocity-Bench b22215c16f789100449c34bf4eaa3fb178983d69
  for workload in hashtable bitcracker cudaSift easywave QuickSilver sobel_filter; do
    compile "src/$workload/SYCL" "build/$workload"
  done
  for workload in dl-cifar dl-mnist svm; do
    compile "src/$workload/SYCL" "build/$workload" -DCMAKE_CXX_FLAGS="-O3 -fsycl -ffast-math"
  done
  ln -s src/cudaSift/inputData "$DATA"/{datasets,examples,sobel_filter_data} .
  ;;
sycl-bench)
  fetch mateuszpn/sycl-bench 1e6ab2cfd004a72c5336c26945965017e06eab71
  compile src build -DSYCL_IMPL=dpcpp
  ;;
llama)
  fetch ggerganov/llama.cpp 1ee9eea094fe5846c7d8d770aa7caa749d246b23
  compile src build -DGGML_SYCL=ON
  ln -s "$DATA/Phi-3-mini-4k-instruct-q4.gguf" .
  ;;
umf)
  # Shared, so that the libumf.so which each side installs is the one that is measured.
  fetch oneapi-src/unified-memory-framework v0.11.0
  compile src build -DUMF_BUILD_BENCHMARKS=ON -DUMF_BUILD_SHARED_LIBRARY=ON -DUMF_BUILD_TESTS=OFF
  ;;
*)
  echo "no such suite: $1" >&2
  exit 2
  ;;
esac
touch "$stamp"
