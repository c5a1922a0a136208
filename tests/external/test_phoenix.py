"""Judgements in a real Phoenix, which `make test-phoenix` installs under .tools."""

import os
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.receiver import relaying
from tests.support.redis_server import free_port
from tests.support.running import eventually, working
from turnstream.emotion.worker import EmotionService

PYTHON = Path(__file__).parents[2] / ".tools/phoenix/bin/python"
# Its gRPC server listens on every interface, and has no setting to turn it off.
HTTP_ONLY = """
from phoenix.server import grpc_server, main
async def stay_closed(self): ...
grpc_server.GrpcServer.__aenter__ = stay_closed
main.main()
"""
TRACE, SPAN = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"


@pytest.fixture
def phoenix(tmp_path):
    port = free_port()
    options = {
        "HOST": "127.0.0.1",
        "PORT": port,
        "WORKING_DIR": tmp_path,
        "TELEMETRY_ENABLED": "false",
        "ALLOW_EXTERNAL_RESOURCES": "false",
        "DISABLE_AGENT_ASSISTANT": "true",
        "ALLOWED_SANDBOX_PROVIDERS": "NONE",
    }
    variables = os.environ | {f"PHOENIX_{name}": str(value) for name, value in options.items()}
    with (
        subprocess.Popen([PYTHON, "-c", HTTP_ONLY, "serve"], env=variables) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        try:
            while server.poll() is None:
                with suppress(httpx.TransportError):
                    if http.get("/healthz").is_success:
                        break
                time.sleep(0.5)
            yield http
        finally:
            server.terminate()


def send_the_hosts_span(phoenix):
    now, request = time.time_ns(), ExportTraceServiceRequest()
    request.resource_spans.add().scope_spans.add().spans.add(
        name="answer",
        trace_id=bytes.fromhex(TRACE),
        span_id=bytes.fromhex(SPAN),
        start_time_unix_nano=now,
        end_time_unix_nano=now + 10**9,
    )
    headers = {"content-type": "application/x-protobuf"}
    phoenix.post(
        "/v1/traces", content=request.SerializeToString(), headers=headers
    ).raise_for_status()


async def test_judgements_arrive_under_the_hosts_span(client, settings, phoenix, monkeypatch):
    def spans():
        found = phoenix.get("/v1/projects/default/spans").json().get("data", [])
        return len(found) == 5 and {span["name"]: span for span in found}

    async def receivers():
        shown = {each.name: each for each in (await client.status()).receivers}
        return shown and not any(each.behind_seconds for each in shown.values()) and shown

    send_the_hosts_span(phoenix)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", str(phoenix.base_url))
    parent = f"00-{TRACE}-{SPAN}-01"
    async with working(EmotionService, settings), relaying(settings):
        words = "Let me talk to a real person."
        await client.score_turn("chat", words, role="user", traceparent=parent, tags=("web",))
        await client.rate("chat", "bad", traceparent=parent)
        found = await eventually(spans, pause=0.5)
        shown = await eventually(receivers)

    del found["answer"]
    assert {name: span["attributes"]["output.value"] for name, span in found.items()}.items() >= {
        ("turnstream.signal", "wants_human"),
        ("turnstream.trouble", "troubled"),
        ("turnstream.user_rating", "bad"),
    }
    for span in found.values():
        assert (span["context"]["trace_id"], span["parent_id"]) == (TRACE, SPAN)
        assert (span["span_kind"], span["attributes"]["session.id"]) == ("EVALUATOR", "chat")
    assert shown["otlp-traces"].problem is None
    assert "OTEL_LOGS_EXPORTER=none" in shown["otlp"].problem
