"""The openai-agents example, run as a user runs it, against a scripted model."""

import json
import os
import subprocess
import sys

from tests.conftest import EXAMPLES
from tests.support.receiver import Receiver
from tests.support.running import PATIENCE, eventually


def response(**output):
    reply = {"id": "r", "object": "response", "created_at": 0, "model": "m", "output": [output]}
    return 200, {"Content-Type": "application/json"}, json.dumps(reply).encode()


def calling(tool, **arguments):
    return response(type="function_call", call_id=tool, name=tool, arguments=json.dumps(arguments))


async def test_a_whole_turn_is_recorded_in_one_session(stack):
    said = [{"type": "output_text", "text": "Add an index.", "annotations": []}]
    steps = [
        calling("capability_load", name="slow-query"),
        response(type="message", id="m", role="assistant", status="completed", content=said),
    ]
    with Receiver(lambda request: steps.pop(0)) as model:
        variables = {"GATEWAY_URL": stack.url, "OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "x"}
        ran = subprocess.run(
            [sys.executable, EXAMPLES / "openai_agent.py", "my postgres query is slow"],
            env={**os.environ, **variables, "OPENAI_AGENTS_DISABLE_TRACING": "1"},
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
    assert ran.stdout.startswith("Add an index.\n"), ran.stderr
    asked = [json.loads(request.body) for request in model.requests]
    assert "slow-query" in asked[0]["instructions"]
    assert "EXPLAIN" in asked[1]["input"][-1]["output"]
    async with stack.client() as client:

        async def all_five():
            records = (await client.records(ran.stdout.split()[-1])).records
            return len(records) == 5 and records

        records = await eventually(all_five)
    assert len({record["turn"] for record in records}) == 1
    by_type = {record["type"]: record for record in records}
    assert by_type.keys() == {"turn_scored", "intent_routed", "searched", "loaded"}
    assert by_type["turn_scored"]["tools"] == {"capability_load": {"calls": 1}}
    assert by_type["loaded"]["search_id"] == by_type["searched"]["search_id"]
