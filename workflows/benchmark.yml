# Benchmarks pull requests: on `/benchmark`, on a label or trailer, and when they touch a suite's paths.
# Copy this to .github/workflows/, and name your copy of benchbot with `benchbot init --action`.
name: Benchmark

on: # zizmor: ignore[dangerous-triggers] plan checks the commenter, and only the read-only job runs the pull request's code
  issue_comment:
    types: [created]
  pull_request:
    types: [opened, synchronize, reopened, ready_for_review, closed, labeled, unlabeled, edited]
  merge_group: # nothing is measured there, but a required `benchbot` status must end
  workflow_dispatch:
    inputs:
      pull-request:
        description: The pull request's number
        required: true
      arguments:
        description: What would follow /benchmark

permissions: {}

# A dispatched run could otherwise let a fork's code write the default branch's Actions cache.
cache-mode: read

jobs:
  plan:
    name: Plan
    if: >-
      github.event_name != 'issue_comment' ||
      (github.event.issue.pull_request && contains(github.event.comment.body, '/benchmark'))
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      actions: write # to cancel the runs of an earlier head, or of a closed pull request
      contents: read # the config
      pull-requests: write # the reaction and the comment
      statuses: write # pending, and accepted regressions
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
    # Plan gives a newer job this group only if it leaves the pull request no use for this one.
    concurrency:
      group: benchbot-${{ matrix.job }}
      cancel-in-progress: ${{ github.run_attempt == '1' }} # a re-run may be of an old head, so it waits
    # The pull request's code runs here. Give this job no write permission and no secret.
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
    timeout-minutes: 15
    permissions:
      contents: read # templates and stored runs
      pull-requests: write # the comment
      statuses: write # the gate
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
