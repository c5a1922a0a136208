"""One chat call to an OpenAI-compatible endpoint. Deadlines and retries are the caller's."""

from collections.abc import Mapping
from typing import Any

import httpx2
import msgspec
from msgspec import Struct

from turnstream.llm.failures import ChatFailed, refusal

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
        self._url = f"{base_url.rstrip('/')}/chat/completions"
        self._api_key = api_key or "none"
        self._extra_body = dict(extra_body or {})
        self._reasons = "max_completion_tokens" in self._extra_body
        self._http: httpx2.AsyncClient | None = None

    async def close(self) -> None:
        if self._http is not None:
            http, self._http = self._http, None
            await http.aclose()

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
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        body = {"model": self.model, "messages": messages, **parameters, **self._extra_body}
        self._http = self._http or httpx2.AsyncClient(
            timeout=None, follow_redirects=True, limits=httpx2.Limits(max_connections=None)
        )
        headers = {"Authorization": f"Bearer {self._api_key}"}
        try:
            reply = await self._http.post(self._url, json=body, headers=headers)
        except (httpx2.HTTPError, httpx2.InvalidURL, UnicodeError):
            raise ChatFailed("the connection failed: check llm_base_url", transient=True) from None
        if not reply.is_success:
            raise refusal(reply.status_code, reply.headers, reply.text, f"{user} {self._api_key}")
        try:
            choice = msgspec.json.decode(reply.content, type=_Response).choices[0]
        except (ValueError, IndexError, RecursionError):
            message = "the reply is no chat completion: check llm_base_url"
            raise ChatFailed(message, transient=True) from None
        return Completion(choice.message.content or "", choice.finish_reason == "length")
