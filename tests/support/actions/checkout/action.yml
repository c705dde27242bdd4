name: Stand-in for actions/checkout
description: Fetches one commit from $GITHUB_SERVER_URL. Without `ref`, act copies the project instead.
inputs:
  ref: {description: The commit., default: "${{ github.sha }}"}
  submodules: {description: Check them out too., default: "false"}
  persist-credentials: {description: Leave the token for later steps., default: "true"}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        REF: ${{ inputs.ref }}
        SUBMODULES: ${{ inputs.submodules }}
        PERSIST: ${{ inputs.persist-credentials }}
        TOKEN: ${{ github.token }}
      run: bash "$GITHUB_ACTION_PATH/checkout.sh"
