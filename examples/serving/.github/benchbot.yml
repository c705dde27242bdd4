title: Serving

suites:
  serving:
    paths: ["server.py", "bench/**"]
    benchmarks:
      generate:
        server:
          start: python3 server.py --port "$BENCHBOT_PORT"
          ready: python3 "$BENCHBOT_HEAD/bench/client.py" --port "$BENCHBOT_PORT" --health
          timeout: 1m
          shared-by: [USERS]  # only the client reads it, so one start serves all three
        # Head's client measures both servers.
        run: python3 "$BENCHBOT_HEAD/bench/client.py" --port "$BENCHBOT_PORT" --users "$USERS"
        matrix: {USERS: [1, 4, 16]}
        threshold: 10%
