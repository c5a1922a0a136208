"""What every part of the client has."""

from functools import cached_property
from typing import Any, Self

from turnstream import registry
from turnstream.client.loops import Loops, close_all, per_loop
from turnstream.contract.log import Event
from turnstream.insight.summariser import Summariser
from turnstream.log import Log
from turnstream.log.publish import WAIT_SECONDS
from turnstream.log.replies import Answer
from turnstream.log.service import Spec
from turnstream.settings import Settings, load_settings


class BaseClient:
    def __init__(
        self, redis_url: str | None = None, *, settings: Settings | None = None, **overrides: Any
    ) -> None:
        """The URL is Redis's or a gateway's. With none, a running `up` is found.

        `overrides` are settings by name, such as the gateway's `token`.
        """
        self.settings = load_settings(settings, redis_url=redis_url, **overrides)
        self._loops = Loops()

    @per_loop
    def log(self) -> Log:
        return Log(self.settings, Summariser, self.specs)

    @cached_property
    def specs(self) -> tuple[Spec, ...]:
        return registry.specs(self.settings)

    async def publish(self, event: Event) -> str:
        """Store any service's event. Returns its id once Redis has it."""
        inbox, *also = registry.inboxes_for(self.specs, event)
        return await self.log.publisher.publish(inbox, event, also=also)

    async def request(self, event: Event, seconds: float = WAIT_SECONDS) -> Answer:
        """Publish, and wait for the commit: a `Request` for its own duration, else `seconds`."""
        inbox, *also = registry.inboxes_for(self.specs, event)
        # An intent may rightly wait long for an LLM, and its caller has the rules to fall back on.
        shed = inbox == "queries"
        return await self.log.publisher.request(inbox, event, seconds, also=also, shed=shed)

    async def close(self) -> None:
        await close_all(self._loops.current())

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
