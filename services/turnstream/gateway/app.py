"""The gateway's routes, put together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from litestar import Litestar
from litestar.datastructures import State
from litestar.di import Provide
from litestar.types import ASGIApp

from turnstream import console
from turnstream.client import Client
from turnstream.console.events import Followers
from turnstream.contract.limits import MAX_EVENT_BYTES
from turnstream.gateway import admin, calls, health, hooks, mcp, openapi
from turnstream.gateway.errors import answer_error
from turnstream.gateway.guard import Guard
from turnstream.gateway.requests import StrictRequest, decode_path_parameters, route_by_raw_path
from turnstream.settings import Settings


def create_routes(settings: Settings) -> Litestar:
    client = Client(settings=settings)

    @asynccontextmanager
    async def closing_client(_: Litestar) -> AsyncIterator[None]:
        async with client:
            yield

    return Litestar(
        route_handlers=[
            *calls.ROUTES,
            *hooks.ROUTES,
            *mcp.ROUTES,
            *console.ROUTES,
            *health.ROUTES,
        ],
        lifespan=[
            closing_client,
            admin.sweeping,
            hooks.hooks_lifespan,
            partial(mcp.mcp_lifespan, client),
        ],
        dependencies={"client": Provide(lambda: client, sync_to_thread=False)},
        state=State({"client": client}),
        exception_handlers={Exception: answer_error},
        middleware=[decode_path_parameters],
        request_class=StrictRequest,
        request_max_body_size=MAX_EVENT_BYTES,
        logging_config=None,
        openapi_config=openapi.CONFIG,
    )


def create_app(settings: Settings, stop: asyncio.Event) -> ASGIApp:
    """`stop` ends the live streams, for which a shutdown would otherwise wait."""
    routes = create_routes(settings)
    routes.state.followers = Followers(settings.max_followers, stop)
    return route_by_raw_path(Guard(routes, routes.state.client))
