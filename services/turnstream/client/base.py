"""What every part of the client has."""

from types import TracebackType
from typing import Any, Self

from turnstream.log import Log
from turnstream.settings import Settings, load_settings


class BaseClient:
    def __init__(
        self, redis_url: str | None = None, *, settings: Settings | None = None, **overrides: Any
    ) -> None:
        """`overrides` are settings by name. With no `redis_url`, a running `up` is found."""
        self.settings = settings or load_settings(redis_url=redis_url, **overrides)
        self.log = Log(self.settings)

    async def close(self) -> None:
        await self.log.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        await self.close()
