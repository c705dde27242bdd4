# Measures the default branch, stores the runs, and names the commit that slowed it. Dispatch it to bisect.
# Copy this to .github/workflows/, and name your copy of benchbot with `benchbot init --action`.
name: Postsubmit

on:
  push:
    branches: [main, master] # only the default branch is measured; add yours if it has another name
  schedule:
    - cron: 17 3 * * *
  workflow_dispatch:
    inputs:
      good:
        description: A commit before the slowdown
      bad:
        description: A commit of the default branch that has it
      row:
        description: The row's name, or a glob
      over-env:
        description: In place of commits, NAME=A,B,C from good to bad
      over-image:
        description: In place of commits, images from good to bad, with commas between
      time:
        description: Stop after this long
        default: 2h
      suite:
        description: Look in this suite only
      runner:
        description: The runner to measure on, if not the first

permissions: {}

# One push is measured at a time, and only the newest waits. Its run searches the commits that were
# skipped. A schedule, a dispatch and a re-run each have a group of their own.
concurrency:
  group: benchbot-${{ github.event_name == 'push' && github.run_attempt == '1' && github.ref || github.run_id }}
  cancel-in-progress: false

jobs:
  plan:
    name: Plan
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read # the config
    outputs:
      run: ${{ steps.plan.outputs.run }}
      matrix: ${{ steps.plan.outputs.matrix }}
      plan: ${{ steps.plan.outputs.plan }}
    steps:
      - id: plan
        uses: OWNER.invalid/benchbot@COMMIT # zizmor: ignore[unpinned-uses] `benchbot init --action OWNER/REPO@COMMIT` sets this
        with:
          stage: plan

  run:
    name: Run on ${{ matrix.name }}
    needs: plan
    if: needs.plan.outputs.run == 'true'
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    runs-on: ${{ matrix.runs-on }}
    timeout-minutes: 360 # keep this above the config's `deadline`
    # The project's code runs here. Give this job no write permission and no secret.
    permissions:
      contents: read
    steps:
      - uses: OWNER.invalid/benchbot@COMMIT # zizmor: ignore[unpinned-uses] `benchbot init --action OWNER/REPO@COMMIT` sets this
        with:
          stage: run
          plan: ${{ needs.plan.outputs.plan }}
          job: ${{ matrix.job }}
      - if: always()
        uses: actions/upload-artifact@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          name: benchbot-results-${{ matrix.job }}-${{ github.run_attempt }}
          path: ${{ runner.temp }}/benchbot-results
          retention-days: 30

  report:
    name: Report
    needs: [plan, run]
    if: always() && needs.plan.outputs.run == 'true'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    permissions:
      contents: write # the data branch
      issues: write # a regression that no pull request can be told of
      pull-requests: write # the comment on the one that did
      statuses: write # the result, on the commit
    steps:
      - uses: actions/download-artifact@v8 # zizmor: ignore[unpinned-uses] GitHub's own action
        continue-on-error: true # the report names each job whose results are missing
        with:
          pattern: benchbot-results-*
          merge-multiple: true
          path: ${{ runner.temp }}/benchbot-results
      - id: page
        uses: OWNER.invalid/benchbot@COMMIT # zizmor: ignore[unpinned-uses] `benchbot init --action OWNER/REPO@COMMIT` sets this
        continue-on-error: true # the report says what is wrong
        with:
          stage: page
          plan: ${{ needs.plan.outputs.plan }}
      - id: upload
        if: always() && steps.page.outputs.report-page
        uses: actions/upload-artifact@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        continue-on-error: true # the comment then links to the run's artifacts
        with:
          path: ${{ steps.page.outputs.report-page }}
          archive: false
      - id: report
        uses: OWNER.invalid/benchbot@COMMIT # zizmor: ignore[unpinned-uses] `benchbot init --action OWNER/REPO@COMMIT` sets this
        with:
          stage: report
          plan: ${{ needs.plan.outputs.plan }}
          report-url: ${{ steps.upload.outputs.artifact-url }}
      - if: always() && steps.report.outputs.report-dir
        uses: actions/upload-artifact@v7 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          name: benchbot-report-${{ github.run_attempt }}
          path: ${{ steps.report.outputs.report-dir }}
