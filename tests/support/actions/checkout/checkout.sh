#!/usr/bin/env bash
# Like actions/checkout from version 6, it leaves the token in a file that the config includes.
set -euo pipefail

key="http.$GITHUB_SERVER_URL/.extraheader"
header="AUTHORIZATION: basic $(printf %s "x-access-token:$TOKEN" | base64 -w0)"
export GIT_TERMINAL_PROMPT=0

git init --quiet
git remote add origin "$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
git -c "$key=$header" fetch --quiet --depth=1 origin "$REF"
git checkout --quiet FETCH_HEAD
if [ "$SUBMODULES" = true ]; then
  git -c "$key=$header" submodule update --quiet --init --depth=1
fi
if [ "$PERSIST" = true ]; then
  credentials=$(mktemp "$RUNNER_TEMP/git-credentials-XXXXXX")
  git config --file "$credentials" "$key" "$header"
  git config "includeIf.gitdir:$(pwd -P)/.git.path" "$credentials"
fi
