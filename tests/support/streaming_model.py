"""A scripted model that streams, in the dialects of DSH, Claude Code and Codex.

A step is a reply's text or a `Call`. Once the steps run out, every reply is "Done.".
"""

import json
import threading
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4


@dataclass
class Call:
    tool: str
    arguments: dict


class StreamingModel(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.steps = []
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def script(self, *steps):
        self.steps, self.requests = list(steps), []

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        dialect = _DIALECTS.get(self.path.partition("?")[0].rpartition("/")[2])
        if not dialect:
            self.send_error(404)
            return
        self.server.requests.append(json.loads(body))
        step = self.server.steps.pop(0) if self.server.steps else "Done."
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in dialect(step):
            named = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{named}data: {json.dumps(event)}\n\n".encode())
        if dialect is _completions:
            self.wfile.write(b"data: [DONE]\n\n")

    def log_message(self, *_):
        pass


def _completions(step):
    if isinstance(step, Call):
        function = {"name": step.tool, "arguments": json.dumps(step.arguments)}
        call = {"index": 0, "id": uuid4().hex, "type": "function", "function": function}
        delta, finish = {"content": "Let me look.", "tool_calls": [call]}, "tool_calls"
    else:
        delta, finish = {"content": step}, "stop"
    yield {"choices": [{"index": 0, "delta": {"reasoning_content": "Hmm."}}]}
    yield {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}


def _messages(step):
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": uuid4().hex, "type": "message", "role": "assistant", "model": "scripted"}
    if isinstance(step, Call):
        block = {"type": "tool_use", "id": uuid4().hex, "name": step.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step.arguments)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    stop = {"stop_reason": "tool_use" if isinstance(step, Call) else "end_turn"}
    yield {"type": "message_start", "message": {**message, "content": [], "usage": usage}}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": usage}
    yield {"type": "message_stop"}


def _responses(step):
    if isinstance(step, Call):
        namespace, _, name = step.tool.rpartition("__")
        item = {"type": "function_call", "call_id": uuid4().hex, "namespace": namespace}
        item |= {"name": name, "arguments": json.dumps(step.arguments)}
    else:
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "content": content}
    yield {"type": "response.output_item.done", "item": item}
    yield {"type": "response.completed", "response": {"id": uuid4().hex}}


_DIALECTS = {"completions": _completions, "messages": _messages, "responses": _responses}
