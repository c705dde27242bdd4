#!/usr/bin/env bash
# Installs the programs that `make test-full` and `make bench` drive, on Debian or Ubuntu.
# System packages come from apt. act, actionlint, two more Pythons, and GitHub's runner and
# OpenAPI description go into .tools.
set -euo pipefail
cd "$(dirname "$0")/.."

# Outside CI the tests that need it are skipped.
cannot() {
  echo "$1" >&2
  [ -z "${CI:-}" ] || exit 1
}

packages=(
  buildah ccache chromium clang-19 clang-tools-19 cmake crun fonts-noto-color-emoji g++ git-lfs hipcc
  hyperfine iproute2 libamdhip64-dev libbenchmark-dev libbenchmark-tools linux-perf lld-19 llvm-19 mmdebstrap
  podman python3-scipy rocm-device-libs slurm-client slurmctld slurmd
)
as_root=()
[ "$(id -u)" = 0 ] || as_root=(sudo --non-interactive)
if ! dpkg -s "${packages[@]}" >/dev/null 2>&1; then
  { "${as_root[@]}" apt-get update -qq &&
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
      apt-get install -y -qq --no-install-recommends "${packages[@]}" >/dev/null; } ||
    cannot "These need root and apt: ${packages[*]}"
fi

conda_environment() {
  local prefix="$PWD/.tools/$1"
  shift
  [ -d "$prefix/bin" ] || micromamba create --yes --quiet --prefix "$prefix" -c conda-forge "$@" ||
    cannot "micromamba could not install $*: see https://mamba.readthedocs.io"
}

conda_environment actions act actionlint
conda_environment actions-runner actions-runner
conda_environment hip hip-runtime-amd=6.3.3
conda_environment sccache sccache
command -v nvcc >/dev/null || conda_environment nvcc cuda-nvcc-impl
conda_environment python-oldest python=3.10
conda_environment python-newest python

if [ ! -f .tools/github-api.json ] && ! command -v npm >/dev/null; then
  cannot "npm is needed for GitHub's OpenAPI description: install Node.js"
elif [ ! -f .tools/github-api.json ]; then
  mkdir -p .tools
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  (cd "$scratch" && npm pack --silent @octokit/openapi@24.0.0 >/dev/null)
  tar -xzf "$scratch"/*.tgz -C "$scratch" package/generated/api.github.com.json
  mv "$scratch/package/generated/api.github.com.json" .tools/github-api.json
fi
