"""The two ways for a process on a host's machine to reach the pipeline."""

from typing import Protocol, TypeVar

import httpx2

from turnstream.client import Client
from turnstream.client.skills import ask
from turnstream.contract.catalog import Push, SyncReport
from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import ErrorReply, InvalidInput, Unavailable, error_from
from turnstream.contract.skills import Load, Search, Use

T = TypeVar("T")

_PATHS = {Search: "/v1/search", Load: "/v1/load", Use: "/v1/use", Push: "/v1/catalog"}
_HTTP_SECONDS = 60


class Pipeline(Protocol):
    async def ask(self, event: Search | Load | Use, reply: type[T]) -> T: ...

    async def push(self, push: Push) -> SyncReport: ...


class ThroughRedis:
    def __init__(self, client: Client) -> None:
        self._client = client

    async def ask(self, event: Search | Load | Use, reply: type[T]) -> T:
        return await ask(self._client.log, event, reply)

    async def push(self, push: Push) -> SyncReport:
        return await self._client.push_catalog(push)


class ThroughGateway:
    def __init__(self, url: str, token: str | None) -> None:
        headers = {"Content-Type": "application/json"}
        if token:
            headers["Authorization"] = f"Bearer {token}"
        self.http = httpx2.AsyncClient(base_url=url, headers=headers, timeout=_HTTP_SECONDS)

    async def ask(self, event: Search | Load | Use | Push, reply: type[T]) -> T:
        try:
            response = await self.http.post(_PATHS[type(event)], content=encode(event))
            if response.is_success:
                return decode(response.content, reply)
            problem = decode(response.content, ErrorReply).error
        except httpx2.HTTPError:
            raise Unavailable("the gateway cannot be reached; start it, or check --url") from None
        except InvalidInput:
            raise Unavailable("something other than a gateway answered; check --url") from None
        raise error_from(problem, response.status_code)

    async def push(self, push: Push) -> SyncReport:
        return await self.ask(push, SyncReport)
