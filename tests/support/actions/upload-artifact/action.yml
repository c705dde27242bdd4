name: Stand-in for actions/upload-artifact
description: Keeps one file or folder in $ARTIFACT_STORE. As on GitHub, a name can be used only once.
inputs:
  name: {description: The artifact's name., default: artifact}
  path: {description: One file or folder., required: true}
  retention-days: {description: Ignored.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        SOURCE: ${{ inputs.path }}
      run: |
        [ -e "$SOURCE" ] || exit 0
        mkdir "$ARTIFACT_STORE/$NAME"
        [ -d "$SOURCE" ] && SOURCE="$SOURCE/."
        cp -rL --no-preserve=mode "$SOURCE" "$ARTIFACT_STORE/$NAME"
