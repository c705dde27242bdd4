"""A toy inference server. It is slow to start, and has room for only so many requests at once."""

import argparse
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOAD_SECONDS = 2.0
STEP_SECONDS = 0.02
BATCH_SIZE = 16

loaded = threading.Event()
batch = threading.Semaphore(BATCH_SIZE)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path == "/generate" and loaded.is_set():
            with batch:
                time.sleep(STEP_SECONDS)  # where the GPU would work
        self.send_response(200 if loaded.is_set() else 503)
        self.end_headers()

    def log_message(self, *_: object) -> None:
        """Requests are not logged."""


class Server(ThreadingHTTPServer):
    request_queue_size = 128


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, required=True)
    server = Server(("127.0.0.1", parser.parse_args().port), Handler)
    print("loading the model", flush=True)
    threading.Timer(LOAD_SECONDS, loaded.set).start()
    server.serve_forever()
