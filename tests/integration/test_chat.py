from contextlib import asynccontextmanager

import pytest

from tests.support.llm import Drop, Fail, Garbage, Say, ScriptedLlm
from turnstream.llm import Chat, Completion
from turnstream.llm.failures import ChatFailed


@asynccontextmanager
async def chat_with(*steps, **options):
    with ScriptedLlm(*steps) as llm:
        chat = Chat(llm.url, "small", **options)
        yield chat, llm
        await chat.close()


async def test_a_call_carries_the_key_the_messages_and_the_extra_fields():
    extra = {"thinking": {"type": "disabled"}}
    async with chat_with(Say("你好"), api_key="k", extra_body=extra) as (chat, llm):
        assert await chat.complete("rules", "text", max_tokens=9) == Completion("你好", False)
    assert llm.headers[0]["Authorization"] == "Bearer k"
    assert llm.requests == [
        {
            "model": "small",
            "messages": [
                {"role": "system", "content": "rules"},
                {"role": "user", "content": "text"},
            ],
            "temperature": 0,
            "max_tokens": 9,
            **extra,
        }
    ]


async def test_max_completion_tokens_replaces_max_tokens():
    async with chat_with(Say(""), extra_body={"max_completion_tokens": 50}) as (chat, llm):
        await chat.complete("", "", max_tokens=9)
    assert "max_tokens" not in llm.requests[0]


async def test_a_reply_spent_on_thinking_is_empty_and_cut_off():
    async with chat_with(Say(None, reasoning="hm", finish_reason="length")) as (chat, _):
        assert await chat.complete("", "", max_tokens=9) == Completion("", True)


async def test_the_key_of_another_provider_is_never_sent(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "not-for-this-provider")
    async with chat_with(Say("")) as (chat, llm):
        await chat.complete("", "", max_tokens=9)
    assert llm.headers[0]["Authorization"] == "Bearer none"


@pytest.mark.parametrize(
    ("step", "cause", "transient"),
    [
        (Fail(401), "llm_api_key", False),
        (Fail(400), "llm_extra_body", False),
        (Fail(429), "429", True),
        (Fail(500), "500", True),
        (Drop(), "connection", True),
        (Garbage(), "no chat completion", True),
        (Garbage(b'{"choices": []}'), "no chat completion", True),
    ],
)
async def test_a_failure_names_its_cause_without_the_text_or_a_retry(step, cause, transient):
    async with chat_with(step) as (chat, llm):
        with pytest.raises(ChatFailed, match=cause) as failure:
            await chat.complete("", "MARKER", max_tokens=9)
    assert failure.value.transient == transient
    assert "MARKER" not in str(failure.value)
    assert len(llm.requests) == 1
