# benchbot measures benchbot. The action is the pull request's own, so this is no pattern to copy:
# workflows/benchmark.yml is.
name: Benchmark

on:
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, labeled, unlabeled, edited]

permissions: {}

jobs:
  benchmark:
    name: Benchmark
    # A fork's token cannot comment.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: read
      pull-requests: write # the comment
      statuses: write # the gate
    steps:
      - uses: actions/checkout@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          persist-credentials: false
      - id: benchbot
        uses: ./ # zizmor: ignore[self-repository] actionlint knows only this spelling
      - if: always() && steps.benchbot.outputs.report-dir
        uses: actions/upload-artifact@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          name: benchbot-report-${{ github.run_attempt }}
          path: ${{ steps.benchbot.outputs.report-dir }}
