"""The documented recipes, against scripted providers that refuse what the real ones refuse."""

import re
import time
import tomllib
from email.utils import formatdate
from pathlib import Path

import pytest

from tests.support.intents import advised
from tests.support.llm import Fail, Refuse, Say, ScriptedLlm
from tests.support.running import eventually
from turnstream.intent.policy import chat_of
from turnstream.llm import Chat
from turnstream.llm.failures import ChatFailed
from turnstream.settings import Settings

PAGE = (Path(__file__).parents[2] / "docs" / "intent.md").read_text("utf-8")
RECIPES = dict(re.findall(r"^# (\w[\w ]*)\n(llm_base_url.*?)(?:\n\n|\n```)", PAGE, re.S | re.M))
ANSWER = Say('{"intent": "delivery"}')
THOUGHT_TOO_LONG = Say("", reasoning="Let me think", finish_reason="length")
STANDARD = {"model", "messages", "temperature", "max_tokens", "max_completion_tokens"}


def strict(request, *known):
    unknown = set(request) - STANDARD - set(known)
    return Refuse(400, f"Unrecognized request argument: {unknown}") if unknown else ANSWER


def reasoning(request):
    if "max_tokens" in request:
        said = "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        return Refuse(400, said, "unsupported_parameter")
    if "temperature" in request:
        return Refuse(400, "Unsupported value: 'temperature' does not support 0")
    enough = request["max_completion_tokens"] > 1000
    return strict(request, "reasoning_effort") if enough else THOUGHT_TOO_LONG


def thinks_unless(**switch):
    return lambda request: (
        strict(request, *switch) if switch.items() <= request.items() else THOUGHT_TOO_LONG
    )


PROVIDERS = {
    "OpenAI": strict,
    "OpenAI reasoning models": reasoning,
    "DeepSeek": thinks_unless(thinking={"type": "disabled"}),
    "Qwen3 on DashScope": thinks_unless(enable_thinking=False),
    "Qwen3 on vLLM": thinks_unless(chat_template_kwargs={"enable_thinking": False}),
    "Gemini": thinks_unless(reasoning_effort="none"),
    "Anthropic": strict,
    "Ollama": strict,
}


async def complete(chat, text="hello"):
    try:
        return await chat.complete("classify", text, max_tokens=256)
    finally:
        await chat.close()


def test_every_recipe_has_a_provider_here():
    assert list(RECIPES) == list(PROVIDERS)


@pytest.mark.parametrize("name", PROVIDERS)
async def test_a_documented_recipe_is_answered_at_the_first_call(name):
    with ScriptedLlm(PROVIDERS[name]) as llm:
        settings = Settings(**tomllib.loads(RECIPES[name]) | {"llm_base_url": llm.url})
        assert (await complete(chat_of(settings))).content == ANSWER.content
    assert len(llm.requests) == 1


async def test_a_reasoning_model_with_no_recipe_refuses_only_once():
    with ScriptedLlm(reasoning) as llm:
        chat = Chat(llm.url, "o4-mini")
        assert [(await complete(chat)).content for _ in range(2)] == [ANSWER.content] * 2
    assert len(llm.requests) == 3


@pytest.mark.parametrize(
    ("step", "says"),
    [
        (Refuse(400, "Unknown field: thinking"), "HTTP 400.*Unknown field: thinking"),
        (Refuse(402, "Insufficient Balance"), "HTTP 402.*balance is spent"),
        (Refuse(429, "You exceeded your quota", "insufficient_quota"), "balance is spent"),
        (Refuse(400, "Bad input: 'pin 482913' 包含我的密码"), "Bad input: '… …' …"),
        (Fail(400), "HTTP 400: check the model's name and llm_extra_body$"),
    ],
)
async def test_a_refusal_says_why_and_repeats_nothing_of_the_text(step, says):
    with ScriptedLlm(step) as llm, pytest.raises(ChatFailed, match=says) as failure:
        await complete(Chat(llm.url, "m"), "我的密码 pin 482913")
    assert len(llm.requests) == 1 and not failure.value.transient


async def test_retry_after_may_be_a_date():
    step = Refuse(429, "slow down", retry_after=formatdate(time.time() + 1000, usegmt=True))
    with ScriptedLlm(step) as llm, pytest.raises(ChatFailed) as failure:
        await complete(Chat(llm.url, "m"))
    assert 500 < failure.value.retry_after <= 1000


async def test_a_short_retry_after_is_waited_out_and_a_long_one_holds_every_call(client):
    async def ask():
        return await client.intent("a refund", path="chat", timeout=100)

    calls = []

    def at_first_too_many(_):
        calls.append(time.monotonic())
        return ANSWER if calls[1:] else Refuse(429, "slow down", retry_after="1")

    async with advised(client, at_first_too_many, intent_llm_timeout=20) as llm:
        assert (await ask()).engine == "llm" and calls[1] - calls[0] >= 1
        llm.script(Refuse(429, "slow down", retry_after="600"))
        assert [(await ask()).llm_skipped for _ in range(2)] == ["error", "breaker_open"]
    assert len(llm.requests) == 3


async def test_failed_shadow_calls_are_counted_by_reason(client):
    async def shadow():
        found = (await client.intent_gates()).paths[1].shadow
        return found and found.samples == 3 and found

    async with advised(client, Fail(401), Say("no idea"), ANSWER, intent_shadow_rate=1):
        for _ in range(3):
            await client.intent("a refund", timeout=100)
        found = await eventually(shadow)
    assert (found.failures, found.skipped) == (2, {"error": 1, "unparsable": 1})
