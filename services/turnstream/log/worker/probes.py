"""A worker's /healthz, /readyz and /metrics, served from a thread."""

import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from turnstream.contract.codec import encode
from turnstream.contract.log import Health
from turnstream.machine.network import listen, url_of


@contextmanager
def serving_probes(host: str, port: int, readiness: Callable[[], Health]) -> Iterator[str]:
    """Yields the URL that they are under."""

    class Probes(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            status, kind, body = 200, "application/json", b'{"ok":true}'
            path = self.path.partition("?")[0]
            if path == "/metrics":
                kind, body = CONTENT_TYPE_LATEST, generate_latest()
            elif path == "/readyz":
                health = readiness()
                status = 200 if health.ready else 503
                body = encode({"ready": health.ready, "note": health.note})
            elif path != "/healthz":
                message = "a worker serves /healthz, /readyz and /metrics"
                status, body = 404, encode({"error": {"code": "not_found", "message": message}})
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    listener: socket.socket = listen(host, port, "worker_port")
    with ThreadingHTTPServer((host, port), Probes, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = listener
        threading.Thread(target=server.serve_forever, args=(0.1,), daemon=True).start()
        try:
            yield url_of(listener)
        finally:
            server.shutdown()
