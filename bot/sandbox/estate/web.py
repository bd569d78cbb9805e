"""Loopback ports that answer with fixed pages, or refuse."""

import socket
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

LOOPBACK = "127.0.0.1"


@contextmanager
def serving(pages: Mapping[str, tuple[int, str]]) -> Iterator[str]:
    """Yields host:port. `pages` gives each path its status and body."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, body = pages.get(self.path, (404, ""))
            self.send_response(status)
            self.send_header(
                "Content-Type", "application/json" if body[:1] == "{" else "text/plain"
            )
            self.send_header("Content-Length", str(len(body.encode())))
            self.end_headers()
            self.wfile.write(body.encode())

        def log_message(self, format: str, *args: object) -> None:
            pass

    with ThreadingHTTPServer((LOOPBACK, 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield f"{LOOPBACK}:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def refusing() -> Iterator[str]:
    """Yields host:port. The port stays bound, so that no other program can take it."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        port = held.getsockname()[1]
        if sys.platform != "linux":  # BSD drops, rather than refuses, at a port that is only bound
            held.close()
        yield f"{LOOPBACK}:{port}"
