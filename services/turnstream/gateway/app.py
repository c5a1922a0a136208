"""The gateway's routes, put together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from litestar import Litestar
from litestar.datastructures import State
from litestar.di import Provide
from litestar.types import ASGIApp

from turnstream.client import Client
from turnstream.console import events, pages, sign_in
from turnstream.contract.errors import TurnstreamError
from turnstream.contract.limits import MAX_EVENT_BYTES
from turnstream.gateway import calls, health, hooks, mcp, openapi, requests
from turnstream.gateway.errors import answer_error
from turnstream.gateway.guard import Guard
from turnstream.settings import Settings

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 5


def create_routes(settings: Settings) -> Litestar:
    client = Client(settings=settings)
    state = {"client": client, "hooks": hooks.GatewayHooks(client), "mcp": mcp.sessions(client)}
    console = [events.session_events, *pages.ROUTES, *sign_in.ROUTES]
    return Litestar(
        route_handlers=[*calls.ROUTES, hooks.hook, mcp.mcp, *console, *health.ROUTES],
        lifespan=[_lifespan],
        dependencies={"client": Provide(lambda: client, sync_to_thread=False)},
        state=State(state),
        exception_handlers={Exception: answer_error},
        middleware=[requests.decode_path_parameters],
        guards=[requests.refuse_unknown_parameters],
        request_class=requests.StrictRequest,
        request_max_body_size=MAX_EVENT_BYTES,
        logging_config=None,
        openapi_config=openapi.CONFIG,
    )


def create_app(settings: Settings, stop: asyncio.Event) -> ASGIApp:
    """`stop` ends the live streams, for which a shutdown would otherwise wait."""
    routes = create_routes(settings)
    routes.state.followers = events.Followers(settings.max_followers, stop)
    return requests.route_by_raw_path(Guard(routes, routes.state.client))


@asynccontextmanager
async def _lifespan(app: Litestar) -> AsyncIterator[None]:
    async with app.state.client as client, app.state.mcp.run():
        sweeping = asyncio.create_task(_sweep(client))
        try:
            yield
        finally:
            sweeping.cancel()
            await app.state.hooks.close()
            await asyncio.wait([sweeping], timeout=1)  # A call to Redis may swallow the cancel.


async def _sweep(client: Client) -> None:
    """An expired request's text must not wait in its inbox for a worker to come back."""
    while True:
        await asyncio.sleep(_SWEEP_SECONDS)
        try:
            with suppress(TurnstreamError):
                await client.expire_requests()
        except Exception:
            logger.exception("dropping expired requests failed")
