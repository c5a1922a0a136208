"""Routes that erase what spans sessions, and the sweep of requests that no worker will answer."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from litestar import Litestar, delete

from turnstream.client import Client
from turnstream.contract.admin import ErasedAgent, ErasedUser
from turnstream.contract.errors import TurnstreamError

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 5


@delete("/v1/users/{user_id:str}", status_code=200)
async def erase_user(client: Client, user_id: str) -> ErasedUser:
    """Erase every session of a user's."""
    return await client.erase_user(user_id)


@delete("/v1/agents/{agent_id:str}", status_code=200)
async def erase_agent(client: Client, agent_id: str) -> ErasedAgent:
    """Remove an agent's profile, plans and history of use."""
    return await client.erase_agent(agent_id)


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


ROUTES = [erase_user, erase_agent]
