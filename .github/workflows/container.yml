# `make test-full` runs this test on buildah. Here it meets the real engines.
name: Container

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  engine:
    name: ${{ matrix.engine }} on ${{ matrix.base }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        engine: [docker, podman]
        # The oldest and the newest system that ROCm's own images are built on.
        base: ["ubuntu:22.04", "ubuntu:24.04"]
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          persist-credentials: false
      - run: make .venv/installed-dev
      - run: .venv/bin/pytest tests/full/test_container.py
        env:
          TEST_ENGINE: ${{ matrix.engine }}
          TEST_BASE: ${{ matrix.base }}
