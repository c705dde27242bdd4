# Measures the default branch, stores the runs, and names the commit that slowed it. Dispatch it to bisect.
# Copy this to .github/workflows/, and put the owner of your copy of benchbot into the `uses` lines.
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
        required: true
      bad:
        description: A commit of the default branch that has it
        required: true
      row:
        description: The row's name, or a glob
        required: true
      time:
        description: Stop after this long
        default: 2h
      suite:
        description: Look in this suite only
      runner:
        description: The runner to measure on, if not the first

permissions: {}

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
        uses: benchbot/benchbot@v1 # zizmor: ignore[unpinned-uses] pin your own copy's commit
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
    # No `concurrency`: a group keeps one waiting run, and would drop the commits before it.
    # The project's code runs here. Give this job no write permission and no secret.
    permissions:
      contents: read
    steps:
      - uses: benchbot/benchbot@v1 # zizmor: ignore[unpinned-uses] pin your own copy's commit
        with:
          stage: run
          plan: ${{ needs.plan.outputs.plan }}
          job: ${{ matrix.job }}
      - if: always()
        uses: actions/upload-artifact@v4 # zizmor: ignore[unpinned-uses] GitHub's own action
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
      issues: write # a regression that no single pull request caused
      pull-requests: write # the comment on the one that did
      statuses: write # the result, on the commit
    steps:
      - uses: actions/download-artifact@v4 # zizmor: ignore[unpinned-uses] GitHub's own action
        continue-on-error: true # the report names each job whose results are missing
        with:
          pattern: benchbot-results-*
          merge-multiple: true
          path: ${{ runner.temp }}/benchbot-results
      - id: report
        uses: benchbot/benchbot@v1 # zizmor: ignore[unpinned-uses] pin your own copy's commit
        with:
          stage: report
          plan: ${{ needs.plan.outputs.plan }}
      - if: always() && steps.report.outputs.report-dir
        uses: actions/upload-artifact@v4 # zizmor: ignore[unpinned-uses] GitHub's own action
        with:
          name: benchbot-report-${{ github.run_attempt }}
          path: ${{ steps.report.outputs.report-dir }}
