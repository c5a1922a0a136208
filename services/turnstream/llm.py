"""One chat call to an OpenAI-compatible endpoint. Deadlines and retries are the caller's."""

import asyncio
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

if TYPE_CHECKING:
    from openai import AsyncOpenAI

_HINTS = {
    400: "check the model's name and the extra body fields",
    401: "check llm_api_key",
    403: "check llm_api_key",
    404: "check llm_base_url and the model's name",
    429: "the provider is limiting requests",
}


class ChatFailed(Exception):
    """The call gave no completion. The message never quotes the provider, which may echo text."""

    def __init__(self, message: str, *, transient: bool) -> None:
        super().__init__(message)
        self.transient = transient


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
        client = await self.open()
        import openai

        body = {
            "model": self.model,
            "messages": [
                {"role": "system", "content": system},
                {"role": "user", "content": user},
            ],
            "temperature": 0,
            "max_tokens": max_tokens,
            **self._extra_body,
        }
        if "max_completion_tokens" in body:  # models that want this name refuse the older one
            del body["max_tokens"]
        try:
            # The SDK's typed method validates nothing of the reply, and costs the loop more.
            raw = await client.post("/chat/completions", body=body, cast_to=bytes)
            choice = msgspec.json.decode(raw, type=_Response).choices[0]
        except openai.APIStatusError as error:
            status = error.status_code
            hint = _HINTS.get(status, "the provider failed")
            transient = status in (408, 429) or status >= 500
            raise ChatFailed(f"HTTP {status}: {hint}", transient=transient) from None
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
