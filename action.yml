name: benchbot
description: Benchmark a pull request against its base on your GPUs, and post one believable comment.
branding: {icon: activity, color: red}

inputs:
  stage:
    description: plan, run or report; or all, for the three in one job; or page, refresh or dashboard.
    default: all
  token:
    description: The token for GitHub's API and for fetching commits.
    default: ${{ github.token }}
  config:
    description: The config's path in the repository.
    default: .github/benchbot.yml
  plan:
    description: For run, page and report, the plan stage's output of this name.
  job:
    description: For run, the `job` of one entry of the plan stage's matrix.
  head-input:
    description: A folder of prebuilt files, which head finds in $BENCHBOT_INPUT.
  base-input:
    description: A folder of prebuilt files, which base finds in $BENCHBOT_INPUT.
  report-url:
    description: For report, where the page stage's file was uploaded. The comment links there.
  results:
    description: >-
      Result files that you made yourself, one a line, the reference first and the candidate last.
      Nothing is measured; they are compared, and the comment is posted.
  name:
    description: With results, the name of the status and the comment, so that several steps keep theirs apart.
    default: results

outputs:
  run:
    description: From plan, true if there is something to measure, else false.
    value: ${{ steps.benchbot.outputs.run }}
  matrix:
    description: From plan, the run job's matrix. Its entries have name, runs-on and job.
    value: ${{ steps.benchbot.outputs.matrix }}
  plan:
    description: From plan, an opaque value for the other stages.
    value: ${{ steps.benchbot.outputs.plan }}
  head-sha:
    description: From plan, the commit that is measured as head.
    value: ${{ steps.benchbot.outputs.head-sha }}
  base-sha:
    description: From plan, the commit that is measured as base.
    value: ${{ steps.benchbot.outputs.base-sha }}
  selected:
    description: From plan, a JSON list of the chosen suites and the other names in ci-exactly.
    value: ${{ steps.benchbot.outputs.selected }}
  passed:
    description: From report, true if the gate passed, else false.
    value: ${{ steps.benchbot.outputs.passed }}
  regressed:
    description: From report, the number of rows that regressed.
    value: ${{ steps.benchbot.outputs.regressed }}
  improved:
    description: From report, the number of rows that improved.
    value: ${{ steps.benchbot.outputs.improved }}
  failed:
    description: From report, the number of failures on head.
    value: ${{ steps.benchbot.outputs.failed }}
  report-page:
    description: From page, the path of report.html.
    value: ${{ steps.benchbot.outputs.report-page }}
  report-dir:
    description: From report, the folder with report.md, report.html and report.json. From dashboard, the site.
    value: ${{ steps.benchbot.outputs.report-dir }}

# A Docker action cannot be given /dev/kfd, so this one is composite and starts the container itself.
runs:
  using: composite
  steps:
    - id: benchbot
      shell: bash
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        BENCHBOT_ACTION: ${{ github.action_repository }}@${{ github.action_ref }}
        INPUT_STAGE: ${{ inputs.stage }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_PLAN: ${{ inputs.plan }}
        INPUT_JOB: ${{ inputs.job }}
        INPUT_HEAD_INPUT: ${{ inputs.head-input }}
        INPUT_BASE_INPUT: ${{ inputs.base-input }}
        INPUT_REPORT_URL: ${{ inputs.report-url }}
        INPUT_RESULTS: ${{ inputs.results }}
        INPUT_NAME: ${{ inputs.name }}
      # With exec, the signals of a cancellation reach benchbot.
      run: exec bash "$GITHUB_ACTION_PATH/scripts/start-action.sh" "$INPUT_STAGE" --exit-zero
