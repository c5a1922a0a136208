"""An HTTP server on loopback that stands for a webhook's receiver, a collector or a model."""

import asyncio
import json
import threading
import time
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from turnstream import Client
from turnstream.relay.worker import Relay
from turnstream.settings.relay import Webhook

SECRET = "whsec_c2VzYW1lLXNlc2FtZS1zZXNhbWUtc2VzYW1l"
HANG = None


@dataclass
class Received:
    path: str
    headers: dict
    body: bytes
    time: float
    status: int | None = None

    @property
    def data(self):
        return json.loads(self.body)["data"]


class Receiver:
    """`answer` takes a request, and gives a status, a status with headers and a body, or HANG."""

    def __init__(self, answer=lambda request: 200):
        self.answer, self.requests, self._stopping = answer, [], threading.Event()
        receiver = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def do_POST(self):
                length = int(self.headers["Content-Length"])
                if len(body := self.rfile.read(length)) < length:
                    # The sender was killed in mid-request, so nothing has been delivered.
                    return
                headers = {name.lower(): value for name, value in self.headers.items()}
                request = Received(self.path, headers, body, time.monotonic())
                reply = receiver.answer(request)
                request.status, headers, body = (
                    reply if isinstance(reply, tuple) else (reply, {}, b"")
                )
                receiver.requests.append(request)
                if reply is HANG:
                    receiver._stopping.wait()
                    self.close_connection = True
                    return
                self.send_response(request.status)
                for name, value in {"Content-Length": len(body), **headers}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

            def handle(self):
                with suppress(ConnectionError):
                    super().handle()

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def webhook(self, *on, name=None):
        return Webhook(f"{self.url}/hook/hidden-path", SECRET, on or ("*",), name)

    @property
    def taken(self):
        return [request for request in self.requests if request.status == 200]

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()


@asynccontextmanager
async def relaying(settings, *webhooks, **changes):
    """A relay in this process."""
    settings, stop = replace(settings, webhooks=webhooks, **changes), asyncio.Event()
    async with Client(settings=settings) as client:
        task = asyncio.create_task(Relay(settings, client.log, client.specs).run(stop))
        try:
            yield
        finally:
            stop.set()
            await task
