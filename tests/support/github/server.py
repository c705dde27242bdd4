"""The HTTP side of the loopback GitHub: tokens, permissions, faults, and git."""

import base64
import json
import os
import re
import subprocess
import threading
import traceback
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.github.endpoints import Request, answer
from tests.support.github.hub import REPOSITORY, TOKEN, Hub

GIT_CREDENTIALS = "Basic " + base64.b64encode(f"x-access-token:{TOKEN}".encode()).decode()


@dataclass
class Fault:
    """Spoils the next `times` requests whose "METHOD path" matches."""

    pattern: str
    #: None keeps the client waiting until it gives up.
    status: int | None = 502
    times: int = 1
    #: The request takes effect all the same: "now", or "late", after the client's next request.
    lands: str | None = None
    message: str = "Server Error"
    headers: dict = field(default_factory=dict)


def read_body(handler):
    if handler.headers["Transfer-Encoding"] != "chunked":
        return handler.rfile.read(int(handler.headers["Content-Length"] or 0))
    data = b""
    while size := int(handler.rfile.readline(), 16):
        data += handler.rfile.read(size + 2)[:-2]
    handler.rfile.readline()
    return data


class _Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        url = urlsplit(self.path)
        try:
            if url.path.startswith(f"/{REPOSITORY}"):
                self._git(url)
            else:
                self._api(url)
        except Exception:  # noqa: BLE001 - the test fails with it when the server stops
            self.server.complaints.append(traceback.format_exc())

    do_GET = do_POST = do_PATCH = do_PUT = do_DELETE = handle_any  # noqa: N815

    def log_message(self, *args):
        pass

    def _send(self, status, headers, data=b""):
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(data)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def _api(self, url):
        server, hub = self.server, self.server.hub
        agent = re.fullmatch(r"benchbot \((\w+)\)", self.headers["User-Agent"] or "")
        path = url.path.removeprefix(server.prefix)
        body = json.loads(read_body(self) or "null")
        request = Request(self.command, path, dict(parse_qsl(url.query)), body, agent and agent[1])
        with server.lock:
            hub.requests.append(request)
            late, server.late = server.late, None
            status, reply = (
                self._refusal(url, request) or self._faulty(request) or self._ok(request)
            )
            if late:
                answer(hub, late)
        if status is None:
            self.rfile.read()
        else:
            data = b"" if reply is None else json.dumps(reply).encode()
            self._send(status, {"Content-Type": "application/json", **request.headers}, data)

    def _refusal(self, url, request):
        server = self.server
        if not url.path.startswith(server.prefix) or not request.stage:
            server.complaints.append(f"{url.path} lacks the API's prefix, or names no stage")
        if len(self.headers.get_all("Authorization", [])) > 1:
            return 400, {"message": 'Duplicate header: "Authorization"'}
        if (self.headers["Authorization"] or "").split()[-1:] != [TOKEN]:
            return 401, {"message": "Bad credentials"}
        # Under act all jobs share one token, so the stage stands for the job's `permissions`.
        if request.method != "GET" and (request.stage == "run" or server.hub.read_only):
            server.complaints.append(f"{request.method} {request.path} came from a read-only job")
            return 403, {"message": "Resource not accessible by integration"}
        return None

    def _faulty(self, request):
        for fault in self.server.hub.faults:
            if fault.times and re.search(fault.pattern, f"{request.method} {request.path}"):
                fault.times -= 1
                if fault.lands == "now":
                    self._ok(request)
                elif fault.lands == "late":
                    self.server.late = request
                request.headers |= fault.headers
                return fault.status, {"message": fault.message}
        return None

    def _ok(self, request):
        server = self.server
        template, status, reply = answer(server.hub, request)
        if template is None:
            server.complaints.append(f"no endpoint for {request.method} {request.path}")
        elif server.description:
            server.complaints += server.description.violations(template, request, status, reply)
        return status, reply

    def _git(self, url):
        """A private repository. Like GitHub, it takes exactly one Authorization header."""
        body = read_body(self)
        given = self.headers.get_all("Authorization", [])
        if len(given) > 1:
            return self._send(400, {}, b'Duplicate header: "Authorization"')
        if [each[:1].upper() + each[1:] for each in given] != [GIT_CREDENTIALS]:
            return self._send(401, {"WWW-Authenticate": 'Basic realm="GitHub"'})
        path = url.path.removeprefix(f"/{REPOSITORY}").removeprefix(".git")
        if "git-receive-pack" in self.path and self.server.hub.read_only:
            return self._send(403, {})
        env = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.server.hub.bare),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": self.headers["Git-Protocol"] or "",
            "PATH_INFO": path,
            "QUERY_STRING": url.query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers["Content-Type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["Content-Encoding"] or "",
        }
        done = subprocess.run(["git", "http-backend"], input=body, env=env, capture_output=True)
        head, _, data = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return self._send(int(headers.pop("Status", "200")[:3]), headers, data)


@contextmanager
def serve(project, folder, *, prefix="", description=None):
    """A hub for `project`. Leaving it fails the test if a request was out of order."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.hub = hub = Hub(project, folder)
        server.prefix, server.description = prefix, description
        server.lock, server.late, server.complaints = threading.Lock(), None, []
        hub.server_url = f"http://127.0.0.1:{server.server_port}"
        hub.api_url = hub.server_url + prefix
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
    assert not server.complaints, "\n".join(server.complaints)
