#!/usr/bin/env bash
# Installs the programs that `make test-full` and `make bench` drive, on Debian or Ubuntu.
# System packages come from apt. act, actionlint, two more Pythons, and GitHub's runner and
# OpenAPI description go into .tools.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=(
  buildah ccache chromium clang-19 clang-tools-19 cmake crun fonts-noto-color-emoji g++ git-lfs hipcc
  hyperfine iproute2 libamdhip64-dev libbenchmark-dev libbenchmark-tools linux-perf lld-19 llvm-19 mmdebstrap
  podman python3-scipy rocm-device-libs slurm-client slurmctld slurmd
)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  as_root=()
  [ "$(id -u)" = 0 ] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null
fi

if ! command -v micromamba >/dev/null; then
  echo "micromamba is needed for act and actionlint: see https://mamba.readthedocs.io" >&2
  exit 1
fi

conda_environment() {
  local prefix="$PWD/.tools/$1"
  shift
  [ -d "$prefix/bin" ] || micromamba create --yes --quiet --prefix "$prefix" -c conda-forge "$@"
}

conda_environment actions act actionlint
conda_environment actions-runner actions-runner
conda_environment hip hip-runtime-amd=6.3.3
conda_environment sccache sccache
command -v nvcc >/dev/null || conda_environment nvcc cuda-nvcc-impl
conda_environment python-oldest python=3.10
conda_environment python-newest python

if [ ! -f .tools/github-api.json ]; then
  if ! command -v npm >/dev/null; then
    echo "npm is needed for GitHub's OpenAPI description: install Node.js" >&2
    exit 1
  fi
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  (cd "$scratch" && npm pack --silent @octokit/openapi@24.0.0 >/dev/null)
  tar -xzf "$scratch"/*.tgz -C "$scratch" package/generated/api.github.com.json
  mv "$scratch/package/generated/api.github.com.json" .tools/github-api.json
fi
