"""A model hub on loopback, and small real classifiers for it to serve."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

COMMIT = "1" * 40


class ModelHub:
    """Serves folders as repositories. Threads, so that subprocesses can reach it too."""

    def __init__(self):
        self.repositories = {}
        self.fetched = []
        self.cut_off = False
        self.busy = False  # the first request of each kind gets a 429
        self.refused = set()
        self.missing_status = 404
        self.xet = False  # it passes on the headers that send a client to the Xet store
        self.flowing = threading.Event()
        self.flowing.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.hub = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.flowing.set()
        self._server.shutdown()
        self._server.server_close()

    def environment(self, cache):
        return {"HF_ENDPOINT": self.url, "HF_HOME": str(cache), "HF_HUB_OFFLINE": "0"}


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_HEAD(self):
        self._begin()

    def do_GET(self):
        hub, body = self.server.hub, self._begin()
        hub.fetched.append(self.path)
        if not self.path.endswith(".onnx"):
            self.wfile.write(body)
            return
        self.wfile.write(body[: len(body) // 2])
        hub.flowing.wait()
        if not hub.cut_off:
            self.wfile.write(body[len(body) // 2 :])

    def _begin(self):
        hub = self.server.hub
        if hub.busy and (self.command, self.path) not in hub.refused:
            hub.refused.add((self.command, self.path))
            self.send_response(429)
            self.send_header("Retry-After", "0")
            self.send_header("Content-Length", "0")
            self.end_headers()
            return b""
        body = self._content(unquote(urlsplit(self.path).path))
        resuming = self.server.hub.cut_off and "Range" in self.headers
        if body is None or resuming:
            self.send_error(hub.missing_status)
            return b""
        self.send_response(200)
        self.send_header("X-Repo-Commit", COMMIT)
        if hub.xet:
            self.send_header("X-Xet-Hash", "2" * 64)
            self.send_header("X-Xet-Refresh-Route", f"{hub.url}/xet")
        self.send_header("ETag", f'"{hashlib.sha1(body).hexdigest()}"')
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        return body

    def _content(self, path):
        for name, folder in self.server.hub.repositories.items():
            files = {p.relative_to(folder).as_posix(): p for p in folder.rglob("*") if p.is_file()}
            if path == f"/api/models/{name}":
                siblings = [{"rfilename": file} for file in files]
                return json.dumps({"id": name, "sha": COMMIT, "siblings": siblings}).encode()
            if path.startswith(f"/{name}/resolve/"):
                file = files.get(path.split("/", 5)[5])
                return file and file.read_bytes()
        return None


def word_classifier(folder, labels, graph="model.onnx", integers=TensorProto.INT64):
    """A real ONNX folder that loads at once: a label fires when its own name is in the text.

    Like many exports, its graph wants `token_type_ids`, and its tokenizer truncates and pads.
    """
    words = ["[UNK]", "[CLS]", "[SEP]", *(label.lower() for label in labels)]
    table = np.full((len(words), len(labels)), -6, np.float32)
    np.fill_diagonal(table[3:], 6)
    names = ("input_ids", "attention_mask", "token_type_ids")
    nodes = [
        helper.make_node("Add", ["input_ids", "token_type_ids"], ["typed"]),
        helper.make_node("Mul", ["typed", "attention_mask"], ["masked"]),
        helper.make_node("Gather", ["table", "masked"], ["rows"]),
        helper.make_node("ReduceMax", ["rows"], ["logits"], axes=[1], keepdims=0),
    ]
    model = helper.make_model(
        helper.make_graph(
            nodes,
            "words",
            [helper.make_tensor_value_info(name, integers, ["b", "t"]) for name in names],
            [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["b", len(labels)])],
            [numpy_helper.from_array(table, "table")],
        ),
        opset_imports=[helper.make_opsetid("", 17)],
        ir_version=8,
    )
    (folder / graph).parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / graph)
    (folder / "config.json").write_text(json.dumps({"id2label": dict(enumerate(labels))}))
    tokenizer = {
        "version": "1.0",
        "truncation": {"max_length": 8, "strategy": "LongestFirst", "stride": 0},
        "padding": {
            "strategy": {"Fixed": 8},
            "direction": "Right",
            "pad_to_multiple_of": None,
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "[UNK]",
        },
        "added_tokens": [],
        "normalizer": {"type": "Lowercase"},
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "decoder": None,
        "model": {
            "type": "WordLevel",
            "vocab": {word: number for number, word in enumerate(words)},
            "unk_token": "[UNK]",
        },
    }
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    return folder


def labels_of(profile):
    return sorted({label for group in profile.dimensions.values() for label in group})
