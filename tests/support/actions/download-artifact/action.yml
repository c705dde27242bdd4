name: Stand-in for actions/download-artifact
description: Copies artifacts from $ARTIFACT_STORE.
inputs:
  name: {description: "One artifact, which must exist."}
  pattern: {description: A glob for several., default: "*"}
  merge-multiple: {description: Put them all into one folder., default: "false"}
  path: {description: Where to., default: .}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        PATTERN: ${{ inputs.pattern }}
        MERGE: ${{ inputs.merge-multiple }}
        TARGET: ${{ inputs.path }}
      run: |
        shopt -s nullglob
        mkdir -p "$TARGET"
        for artifact in "$ARTIFACT_STORE"/${NAME:-$PATTERN}; do
          if [ -n "$NAME" ] || [ "$MERGE" = true ]; then artifact="$artifact/."; fi
          cp -r "$artifact" "$TARGET"
        done
