"""One chat call to an OpenAI-compatible endpoint. Deadlines and retries are the caller's."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from turnstream.llm.failures import ChatFailed, refusal

if TYPE_CHECKING:
    from openai import AsyncOpenAI

# Reasoning is paid for out of the same limit as the answer.
_REASONING_TOKENS = 4096


class Completion(Struct, frozen=True):
    content: str
    cut_off: bool


class _Message(Struct):
    content: str | None = None


class _Choice(Struct):
    message: _Message
    finish_reason: str | None = None


class _Response(Struct):
    choices: list[_Choice]


class Chat:
    """A model at an endpoint. Bound each call with `asyncio.timeout`."""

    def __init__(
        self,
        base_url: str,
        model: str,
        api_key: str | None = None,
        extra_body: Mapping[str, Any] | None = None,
    ) -> None:
        self.model = model
        self._base_url = base_url
        # Given no key, the SDK would send $OPENAI_API_KEY to whichever provider this is.
        self._api_key = api_key or "none"
        self._extra_body = dict(extra_body or {})
        self._reasons = "max_completion_tokens" in self._extra_body
        self._client: AsyncOpenAI | None = None
        self._opening = asyncio.Lock()

    async def open(self) -> "AsyncOpenAI":
        """Load the SDK off the event loop. It takes a second, so call this before serving."""
        async with self._opening:
            if self._client is None:
                self._client = await asyncio.to_thread(self._make_client)
            return self._client

    async def close(self) -> None:
        if self._client is not None:
            client, self._client = self._client, None
            await client.close()

    async def complete(self, system: str, user: str, *, max_tokens: int) -> Completion:
        """A model that refuses the classic parameters is then asked as a reasoning model."""
        if not self._reasons:
            try:
                return await self._post(system, user, {"temperature": 0, "max_tokens": max_tokens})
            except ChatFailed as failure:
                if not failure.refuses_classic_parameters:
                    raise
            self._reasons = True
        limit = {"max_completion_tokens": max_tokens + _REASONING_TOKENS}
        return await self._post(system, user, limit)

    async def _post(self, system: str, user: str, parameters: Mapping[str, int]) -> Completion:
        client = await self.open()
        import openai

        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        body = {"model": self.model, "messages": messages, **parameters, **self._extra_body}
        try:
            # The SDK's typed method validates nothing of the reply, and costs the loop more.
            raw = await client.post("/chat/completions", body=body, cast_to=bytes)
            choice = msgspec.json.decode(raw, type=_Response).choices[0]
        except openai.APIStatusError as error:
            private = f"{user} {self._api_key}"
            raise refusal(error.status_code, error.response.headers, error.body, private) from None
        except openai.APIError:
            raise ChatFailed("the connection failed: check llm_base_url", transient=True) from None
        except (ValueError, IndexError, RecursionError):
            message = "the reply is no chat completion: check llm_base_url"
            raise ChatFailed(message, transient=True) from None
        return Completion(choice.message.content or "", choice.finish_reason == "length")

    def _make_client(self) -> "AsyncOpenAI":
        from openai import AsyncOpenAI

        return AsyncOpenAI(
            base_url=self._base_url, api_key=self._api_key, max_retries=0, timeout=None
        )
