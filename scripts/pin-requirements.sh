#!/usr/bin/env bash
# Pins what the action and the image install. Pass --upgrade to move to the newest releases.
set -euo pipefail
cd "$(dirname "$0")/.."

pin() {
  local output="requirements/$1.txt"
  shift
  uv pip compile --quiet --universal --generate-hashes --no-header --no-annotate \
    --python-version 3.10 --output-file "$output" "$@"
}

pin full pyproject.toml "$@"
pin installer requirements/installer.in "$@"
for stage in plan report; do
  pin "$stage" "requirements/$stage.in" --constraint requirements/full.txt "$@"
done
