"""A scripted OpenAI-compatible provider on loopback.

with ScriptedLlm(Fail(500), Say("hello")) as llm:   # steps in order; the last one repeats
    ...  # llm.url is the base URL, llm.requests the JSON bodies received

A step may also be a function from the request to a step.
"""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Say:
    """A completion, after `delay` seconds. `content` may be a function of the request body."""

    content: object
    delay: float = 0.0
    reasoning: str | None = None
    finish_reason: str = "stop"


@dataclass
class Fail:
    """An HTTP error whose body echoes the request, as some providers' do."""

    status: int
    delay: float = 0.0


@dataclass
class Refuse:
    """An HTTP error in OpenAI's form."""

    status: int
    message: str
    code: str | None = None
    retry_after: str | None = None


@dataclass
class Garbage:
    """Status 200 with a body that is no completion."""

    body: bytes = b"<html>\xff gateway</html>"


class Drop:
    """The connection is closed without a reply."""


class Hang:
    """No reply until the provider is stopped."""


class ScriptedLlm:
    def __init__(self, *steps):
        self.requests = []
        self.headers = []
        self._steps = list(steps) or [Say("")]
        self._lock = threading.Lock()
        self._stopping = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def script(self, *steps):
        """Replace the steps that are left."""
        with self._lock:
            self._steps = list(steps)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._server.shutdown()
        self._server.server_close()

    def _next_step(self, request, headers):
        with self._lock:
            self.requests.append(request)
            self.headers.append(headers)
            return self._steps.pop(0) if len(self._steps) > 1 else self._steps[0]


class _Server(ThreadingHTTPServer):
    request_queue_size = 256


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if self.path != "/v1/chat/completions":
            self._send(404, b"{}")
            return
        provider = self.server.provider
        step = provider._next_step(request, self.headers)
        step = step(request) if callable(step) else step
        provider._stopping.wait(None if isinstance(step, Hang) else getattr(step, "delay", 0))
        match step:
            case Say():
                self._send(200, _completion(step, request))
            case Fail(status):
                self._send(status, json.dumps({"error": {"message": str(request)}}).encode())
            case Refuse(status, message, code, retry_after):
                error = {"error": {"message": message, "code": code}}
                self._send(status, json.dumps(error).encode(), retry_after)
            case Garbage(body):
                self._send(200, body)

    def _send(self, status, body, retry_after=None):
        with suppress(ConnectionError):  # the caller may have given up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            if retry_after:
                self.send_header("Retry-After", retry_after)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


def _completion(step, request):
    content = step.content(request) if callable(step.content) else step.content
    message = {"role": "assistant", "content": content, "reasoning_content": step.reasoning}
    choice = {"index": 0, "message": message, "finish_reason": step.finish_reason}
    reply = {"id": "1", "object": "chat.completion", "model": request["model"], "choices": [choice]}
    return json.dumps(reply).encode()
