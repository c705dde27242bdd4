name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: test-${{ github.head_ref || github.sha }}
  cancel-in-progress: true

jobs:
  quick:
    name: make test on Python ${{ matrix.python }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.x"]
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          python-version: ${{ matrix.python }}
      - run: make test

  full:
    name: make test-full
    runs-on: ubuntu-latest
    timeout-minutes: 40
    # The tests need root and Debian's packages, and buildah needs to mount.
    container:
      image: node:22-bookworm # zizmor: ignore[unpinned-images] Debian 12 with npm, git and make
      options: --privileged
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2 # zizmor: ignore[unpinned-uses] its makers' own action
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - run: apt-get update -qq && apt-get install -y -qq python3-venv
      # The checkout belongs to the runner's user, and the tests read no git settings.
      - run: chown -R root . && make test-full
