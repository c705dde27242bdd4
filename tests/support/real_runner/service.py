"""The Actions service, as far as one job needs it: it serves actions, and takes the outcome."""

import hashlib
import io
import json
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.github.server import read_body


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
            archive.add(self.server.actions[self.path[1:]], "action")
        self._send(packed.getvalue())

    def do_POST(self):
        body, reply = read_body(self), {"ok": True}
        if self.path.endswith("runnerresolve/actions"):
            wanted = [(each["action"], each["version"]) for each in json.loads(body)["actions"]]
            reply = {"actions": {f"{name}@{ref}": self._found(name, ref) for name, ref in wanted}}
        elif self.path.endswith("completejob"):
            self.server.outcome = json.loads(body)
        self._send(json.dumps(reply).encode())

    def log_message(self, *args):
        pass

    def _found(self, name, version):
        return {
            "name": name,
            "resolved_name": name,
            "resolved_sha": hashlib.sha1(name.encode()).hexdigest(),
            "version": version,
            "tar_url": f"{self.server.url}{name}@{version}",
            "authentication": {"token": "for-the-archive"},
        }

    def _send(self, data):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)


@contextmanager
def serve_job(actions):
    """`actions` has the folder of each `uses`. The server's `outcome` is set when the job ends."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.actions, server.outcome = actions, None
        server.url = f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
