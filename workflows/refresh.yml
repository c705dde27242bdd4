# Takes a pull request's green `benchbot` away once it owes more: after a fork's new label or base
# branch, and after a change to the config. It measures nothing, and checks out nothing.
# It also cancels a fork's run that a push, a new base branch or a close has made obsolete.
# Copy this to .github/workflows/, and name your copy of benchbot with `benchbot init --action`.
name: Refresh benchmark statuses

on: # zizmor: ignore[dangerous-triggers] no code and no artifact of the other run is used
  workflow_run: # a fork's own run cannot set a status
    workflows: [Benchmark]
    types: [completed]
  push:
    branches: [main, master] # add the other branches that pull requests are merged into
    paths: ["**.yml", "**.yaml"] # the config, and what it includes
  schedule: # a fork can keep its own run from starting
    - cron: 43 */3 * * *
  workflow_dispatch:

permissions: {}

jobs:
  refresh:
    name: Refresh
    if: >-
      github.event_name != 'workflow_run' ||
      (github.event.workflow_run.event == 'pull_request' &&
      github.event.workflow_run.head_repository.id != github.event.repository.id)
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions:
      actions: write # to cancel a fork's obsolete runs
      contents: read # the config
      pull-requests: write # the comment
      statuses: write # the gate
    steps:
      - uses: OWNER.invalid/benchbot@COMMIT # zizmor: ignore[unpinned-uses] `benchbot init --action OWNER/REPO@COMMIT` sets this
        with:
          stage: refresh
