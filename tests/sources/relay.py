"""A small HTTP server on loopback, for what a healthy cluster without a login cannot be made to do."""

import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Request(NamedTuple):
    method: str
    path: str
    headers: dict
    body: bytes


@contextmanager
def answering(answer, tls=None):
    """`answer` turns a request into a status and a JSON body. Gives the address, and the requests so far."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            requests.append(request := Request(self.command, self.path, dict(self.headers), body))
            status, reply = answer(request)
            data = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            with suppress(OSError):  # the client may have given up
                self.send_response(status)
                self.send_header("content-type", "application/json")
                self.send_header("content-length", str(len(data)))
                self.end_headers()
                self.wfile.write(data)

        do_GET = do_POST = do_PUT = do_DELETE = do_HEAD = handle_any

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def passing_to(cluster):
    return lambda request: (200, cluster.send(request.method, request.path[1:], request.body or None))
