name: Stand-in for actions/checkout
description: Fetches one commit from $GITHUB_SERVER_URL. Without `ref`, act copies the project instead.
inputs:
  ref: {description: The commit.}
  submodules: {description: Check them out too., default: "false"}
  persist-credentials: {description: Ignored.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref }}
        SUBMODULES: ${{ inputs.submodules }}
        TOKEN: ${{ github.token }}
        GIT_TERMINAL_PROMPT: "0"
      run: |
        export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="http.$GITHUB_SERVER_URL/.extraheader"
        export GIT_CONFIG_VALUE_0="Authorization: Basic $(printf %s "x-access-token:$TOKEN" | base64 -w0)"
        git init --quiet
        git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY.git"
        git fetch --quiet --depth=1 origin "$REF"
        git checkout --quiet FETCH_HEAD
        if [ "$SUBMODULES" = true ]; then git submodule update --quiet --init --depth=1; fi
