# benchbot on top of any image. A runner's `image` becomes BASE.
#   docker build --build-arg BASE=docker.io/rocm/dev-ubuntu-24.04:7.0 --tag benchbot .
ARG BASE=ubuntu:24.04
FROM ${BASE}
USER root

# benchbot gets a virtual environment of its own, off the PATH, so that the base's Python and
# packages stay as they are. The system's Python comes first, since every user can read it.
RUN set -eu; \
    find_python() { \
      for name in /usr/bin/python3 python3 python3.13 python3.12 python3.11 python3.10; do \
        if "$name" -I -c 'import ensurepip, sys; sys.exit(sys.version_info < (3, 10))' 2>/dev/null; \
        then echo "$name"; return; fi; \
      done; \
    }; \
    add() { \
      if command -v apt-get >/dev/null; then \
        apt-get update -qq; \
        DEBIAN_FRONTEND=noninteractive \
          apt-get install -y -qq --no-install-recommends ca-certificates "$1"; \
        rm -rf /var/lib/apt/lists/*; \
      elif command -v dnf >/dev/null; then dnf install -y -q "$2"; dnf clean all; \
      elif command -v zypper >/dev/null; then zypper --non-interactive install "$3"; fi; \
    }; \
    command -v git >/dev/null || add git git-core git-core; \
    [ -n "$(find_python)" ] || add python3-venv python3.12 python311; \
    python="$(find_python)"; \
    if [ -z "$python" ] || ! command -v git >/dev/null; then \
      echo "benchbot needs git and Python 3.10 or later with venv; add them to the image" >&2; \
      exit 1; \
    fi; \
    "$python" -I -m venv /opt/benchbot/venv

COPY requirements /opt/benchbot/requirements
RUN env -u PIP_CONSTRAINT /opt/benchbot/venv/bin/python -I -m pip install \
      --quiet --no-cache-dir --disable-pip-version-check --only-binary :all: \
      --require-hashes --requirement /opt/benchbot/requirements/full.txt

COPY Dockerfile /opt/benchbot/Dockerfile
COPY templates /opt/benchbot/templates
COPY workflows /opt/benchbot/workflows
COPY bot /opt/benchbot/bot
# With -I, neither the base's PYTHONPATH nor a project's own `bot` folder can shadow ours.
RUN set -eu; \
    python=/opt/benchbot/venv/bin/python; \
    packages="$("$python" -I -c 'import site; print(site.getsitepackages()[0])')"; \
    echo /opt/benchbot >"$packages/benchbot.pth"; \
    "$python" -I -m compileall -q /opt/benchbot/bot; \
    mkdir -p /usr/local/bin; \
    printf '#!/bin/sh\nexec %s -I -m bot "$@"\n' "$python" >/usr/local/bin/benchbot; \
    chmod 755 /usr/local/bin/benchbot; \
    find /opt/benchbot ! -type l ! -perm -o=r -exec chmod a+rX {} +

STOPSIGNAL SIGTERM
ENTRYPOINT ["/usr/local/bin/benchbot"]
CMD ["--help"]
