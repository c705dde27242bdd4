# yaml-language-server: $schema=../benchbot.schema.json
title: benchbot
threshold: 5%
rounds: {time: 2m}

runners:
  hosted: {labels: [ubuntu-latest], gpus: 0}

suites:
  commands:
    python: true
    # Both sides read the same files, which head makes.
    build: |
      pip install --quiet .
      (cd "$BENCHBOT_HEAD" && python -m benchmarks.cost.result_files "$BENCHBOT_CHECKOUT/build" 10000)
    paths: ["bot/**", "templates/**", pyproject.toml]
    benchmarks:
      help: {run: benchbot --help, format: time}
      parse: {run: benchbot parse build/head.json --json, format: time}
      compare: {run: benchbot compare build/base.json build/head.json --output out, format: time}
