"""The sweep of requests that no worker will answer."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from litestar import Litestar

from turnstream.contract.errors import TurnstreamError

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 5


@asynccontextmanager
async def sweeping(app: Litestar) -> AsyncIterator[None]:
    """An expired request's text must not wait in its inbox for a worker to come back."""

    async def sweep() -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            try:
                with suppress(TurnstreamError):
                    await app.state.client.expire_requests()
            except Exception:
                logger.exception("dropping expired requests failed")

    task = asyncio.create_task(sweep())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
