name: Stand-in for actions/upload-artifact
description: Keeps one file or folder in $ARTIFACT_STORE. As on GitHub, a name can be used only once.
inputs:
  name: {description: The artifact's name., default: artifact}
  path: {description: One file or folder., required: true}
  retention-days: {description: Ignored.}
  archive: {description: "If false, the artifact is one file, and has its name.", default: "true"}
outputs:
  artifact-url:
    description: Where it could be downloaded.
    value: ${{ steps.keep.outputs.url }}
runs:
  using: composite
  steps:
    - id: keep
      shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
        ARCHIVE: ${{ inputs.archive }}
      run: |
        [ -e "$SOURCE" ] || exit 0
        if [ "$ARCHIVE" = false ]; then test -f "$SOURCE"; NAME=$(basename "$SOURCE"); fi
        echo "url=$GITHUB_SERVER_URL/artifacts/$NAME" >>"$GITHUB_OUTPUT"
        mkdir "$ARTIFACT_STORE/$NAME"
        [ -d "$SOURCE" ] && SOURCE="$SOURCE/."
        cp -rL --no-preserve=mode "$SOURCE" "$ARTIFACT_STORE/$NAME"
