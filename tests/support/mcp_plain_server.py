"""An MCP server with no SDK, which starts at once and has the faults that real ones have.

Each word of FAULTS switches one on. `old` dies of an unknown method, as Python's `mcp` 1.6 does.
"""

import json
import os
import sys
from pathlib import Path

FAULTS = os.environ.get("FAULTS", "").split()
SCHEMA = {"type": "object"}
NAMES = ("state", "fail", "slow", "wait", "ask", "roots", "grow", "garble", "quit")
tools = [
    {"name": name, "description": f"The {name} tool.", "inputSchema": SCHEMA} for name in NAMES
]
tools += [
    {"name": "pay", "inputSchema": SCHEMA, "_meta": {"anthropic/requiresUserInteraction": True}},
    {"name": "widget", "inputSchema": SCHEMA, "_meta": {"ui": {"visibility": ["app"]}}},
]
if "odd" in FAULTS:
    tools += [{"name": "bare"}, {"name": "untyped", "inputSchema": {}}, 7]
    tools += [{"name": "broken", "inputSchema": "none"}]
state = {"pid": os.getpid(), "cwd": str(Path.cwd()), "env": dict(os.environ), "calls": []}


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def ask(method, **params):
    send(id="asked", method=method, params=params)
    for line in sys.stdin:
        if (reply := json.loads(line)).get("id") == "asked":
            return reply.get("result") or reply["error"]
    return None


def call(number, name, meta):
    state["calls"].append(name)
    answer = state
    if name == "fail":
        return send(id=number, error={"code": -32000, "message": "over quota", "data": {"wait": 3}})
    if name == "untyped":
        return send(id=number, result={"structuredContent": {"sum": 3}})
    if name == "garble":
        return send(id=number, result={"content": 5})
    if name in ("slow", "wait"):
        progress = {"progressToken": meta["progressToken"], "progress": 1, "total": 2}
        send(method="notifications/progress", params={**progress, "message": "half"})
    if name == "wait":
        return None
    if name == "ask":
        schema = {"type": "object", "properties": {"colour": {"type": "string"}}}
        answer = ask("elicitation/create", message="Which colour?", requestedSchema=schema)
    if name == "roots":
        answer = ask("roots/list")
    if name == "grow":
        tools.append({"name": "sprout", "description": "Plant a seed.", "inputSchema": SCHEMA})
        send(method="notifications/tools/list_changed")
    send(id=number, result={"content": [{"type": "text", "text": json.dumps(answer)}]})
    return sys.exit() if name == "quit" else None


def serve():
    if "banner" in FAULTS:
        print("Starting the server, version 1.0", flush=True)
    for message in map(json.loads, sys.stdin):
        method, number, params = message.get("method"), message.get("id"), message.get("params", {})
        if method == "initialize":
            state["host"] = params["capabilities"]
            about = {"serverInfo": {"name": "plain", "version": "1"}, "instructions": "Be brief."}
            version = "2024-11-05" if "old" in FAULTS else params["protocolVersion"]
            version = "2024-10-07" if "draft" in FAULTS else version
            send(id=number, result={"protocolVersion": version, "capabilities": {}, **about})
        elif method == "tools/list" and "cursor" in params:
            if "frail" in FAULTS:
                sys.exit(1)
            send(id=number, error={"code": -32602, "message": "invalid cursor"})
        elif method == "tools/list":
            more = {"nextCursor": ""} if "cursor" in FAULTS else {}
            more = {"nextCursor": 0} if "zero" in FAULTS else more
            send(id=number, result={"tools": tools, **more})
        elif method == "tools/call":
            call(number, params["name"], params.get("_meta", {}))
        elif method == "notifications/cancelled":
            state["cancelled"] = True
        elif method in ("notifications/initialized", "notifications/roots/list_changed"):
            if "roots" in state["host"]:
                send(id="roots", method="roots/list")
        elif number == "roots":
            state["roots"] = [root["uri"] for root in message.get("result", {}).get("roots", [])]
        elif "old" in FAULTS:
            sys.exit(1)
        elif method and number is not None:
            send(id=number, error={"code": -32601, "message": "no such method"})


if __name__ == "__main__":
    serve()
