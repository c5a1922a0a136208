"""The LLM tier against a real OpenAI-compatible server: `make test-llm`."""

import subprocess
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
from huggingface_hub import snapshot_download

from tests.support.intents import SHOP_RULES, with_llm
from tests.support.redis_server import free_port
from tests.support.running import eventually, working
from turnstream.intent.worker import IntentService

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVER = Path(__file__).parents[2] / ".tools" / "llm" / "bin" / "transformers"
TEXTS = ["I want a refund", "where is my parcel?", "my order is late", "我要退款", "hello there"]

pytestmark = pytest.mark.timeout(1800)


@pytest.fixture(scope="module")
def server():
    folder = snapshot_download(MODEL, allow_patterns=["*.json", "*.safetensors", "merges.txt"])
    port = free_port()
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([SERVER, "serve", folder, *options]) as process:
        try:
            yield process, f"http://127.0.0.1:{port}", folder
        finally:
            process.kill()


@pytest.fixture
async def served(server, settings, client):
    process, url, model = server

    def listening():
        assert process.poll() is None, "the server stopped"
        with suppress(httpx.TransportError):
            return httpx.get(f"{url}/health", trust_env=False).is_success

    await eventually(listening, 600, pause=1)
    await client.sync_intents(SHOP_RULES)
    return with_llm(settings, f"{url}/v1", llm_model=model, intent_llm_timeout=300)


async def test_a_small_model_gives_an_offered_intent_or_changes_nothing(served, client):
    async with working(IntentService, served):
        asked = [await client.intent(text, path="chat") for text in TEXTS]
        local = [await client.intent(text, path="deferred", timeout=60) for text in TEXTS]
    for text, routed, alone in zip(TEXTS, asked, local, strict=True):
        print(text, routed.intent, routed.engine, routed.llm_skipped, routed.latency_ms)
        if routed.engine == "llm":
            assert routed.intent in (*SHOP_RULES, None)
        else:
            assert routed.llm_skipped == "unparsable"
            assert (routed.intent, routed.confidence) == (alone.intent, alone.confidence)
    assert any(routed.engine == "llm" for routed in asked)


async def test_a_real_refusal_is_reported_and_the_rules_answer(served, client):
    async with working(IntentService, with_llm(served, f"{served.llm_base_url}/wrong")):
        routed = await client.intent(TEXTS[0], path="chat")

        async def warned():
            return any("HTTP 404" in each for each in (await client.intent_gates()).warnings)

        await eventually(warned)
    assert (routed.intent, routed.engine, routed.llm_skipped) == ("refund", "rules", "error")
