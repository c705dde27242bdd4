#!/usr/bin/env bash
# Starts `benchbot action STAGE ...` with the first Python that is new enough.
set -euo pipefail

for python in python3 /usr/bin/python3 python3.{20..10} python; do
  # -I keeps the working directory and PYTHONPATH, which a pull request may own, off the path.
  if "$python" -I -S -c 'import sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; then
    exec "$python" -I -S "$(dirname "$0")/start_action.py" "$@"
  fi
done
echo "::error::benchbot needs Python 3.10 or later; add a step with actions/setup-python" >&2
exit 2
