"""The routes of the client's calls. Most are made from the calls' own definitions."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any

from litestar import Response, delete, get, post, route
from litestar.handlers import HTTPRouteHandler
from litestar.openapi.datastructures import ResponseSpec
from msgspec import structs

from turnstream.client import Client
from turnstream.client.models import MODELS
from turnstream.client.routes import EVENT_ROUTES, PATH_PARAMETER, EventRoute, Route, routes_of
from turnstream.contract.agents import FetchPlan
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.emotion import TurnScored, TurnStopped
from turnstream.contract.errors import Conflict, NotFound
from turnstream.contract.log import Accepted, Event, Request
from turnstream.contract.models import ModelRequest, ModelsState
from turnstream.contract.skills import Listing
from turnstream.emotion.models.presets import spec_of

# A 504 must mean that the workers are in trouble, not that a caller allowed them no time.
_LEAST_TIMEOUT_MS = 2000


@post(
    "/v1/turns",
    status_code=202,
    responses={200: ResponseSpec(TurnScored, generate_examples=False, description="With `wait`")},
)
async def publish_turn(client: Client, data: TurnStopped, wait: bool = False) -> Response[Accepted]:
    """Store a finished turn to be scored. With `wait`, answer with its record."""
    if not wait:
        return Response(Accepted(await client.publish(data)))
    answer = await client.request(data)
    if (record := answer.record_as(dict))["type"] != "turn_scored":
        raise Conflict("a rating of this session has that `event_id`; give the turn another")
    return Response({"id": answer.id, **record}, status_code=200)  # type: ignore[arg-type]


@get("/v1/listing")
async def listing(
    client: Client, agent_id: str | None = None, catalog: str = DEFAULT_CATALOG
) -> Listing:
    """What to put in a prompt: the agent's warm set and the most used items."""
    return await client.listing(agent_id, catalog=catalog)


@post(f"{MODELS}/model/download", status_code=202)
async def download_model(client: Client, data: ModelRequest) -> ModelsState:
    """Have every worker fetch a preset or a hub repository."""
    # Whoever reaches the gateway need not be someone who may look at the workers' disks.
    if spec_of(data.model).is_folder:
        raise NotFound(
            "a folder cannot be added over HTTP; run `turnstream model select FOLDER`",
            code="unknown_model",
        )
    return await client.download_model(data.model)


@delete(f"{MODELS}/model/{{id:path}}", status_code=200)
async def delete_model(client: Client, id: str) -> ModelsState:
    """Remove a model from every worker."""
    # The path always arrives with one leading slash, which only a folder's id really has.
    known = {each.id for each in (await client.models()).models}
    return await client.delete_model(id if id in known else id.removeprefix("/"))


def _call_handler(name: str, call: Route) -> HTTPRouteHandler:
    async def handle(client: Client, data: Any = None, **arguments: Any) -> Any:
        if call.whole_body:
            arguments[call.whole_body] = data
        elif call.body:
            arguments |= structs.asdict(data)
        return await getattr(client, name)(**arguments)

    parameters = [call.parameters[each] for each in (*call.in_path, *call.in_query)]
    _declare(handle, name, call.call.__doc__, parameters, call.body, call.reply)
    return route(
        PATH_PARAMETER.sub(r"{\1:str}", call.path),
        http_method=call.method,  # type: ignore[arg-type]
        status_code=call.status,
        request_max_body_size=call.max_bytes,
    )(handle)


def _event_handler(kind: type[Event], call: EventRoute) -> HTTPRouteHandler:
    async def handle(client: Client, data: Event) -> Any:
        if call.status == 202:
            return Accepted(await client.publish(data))
        if isinstance(data, Request):
            data = structs.replace(data, timeout_ms=max(data.timeout_ms, _LEAST_TIMEOUT_MS))
        if isinstance(data, FetchPlan):
            # A repeated id would be answered with a plan that is never recorded.
            data = structs.replace(data, event_id=None)
        return (await client.request(data)).reply_as(call.reply)

    _declare(handle, call.path.rpartition("/")[2], call.description, [], kind, call.reply)
    return post(call.path, status_code=call.status)(handle)


def _declare(
    handle: Callable[..., Awaitable[Any]],
    name: str,
    description: str | None,
    parameters: list[inspect.Parameter],
    body: type | None,
    reply: type,
) -> None:
    """Litestar learns from a function's signature what to decode, and what to describe."""
    by_keyword = inspect.Parameter.KEYWORD_ONLY
    declared = [each.replace(kind=by_keyword) for each in parameters]
    declared.append(inspect.Parameter("client", by_keyword, annotation=Client))
    if body:
        declared.append(inspect.Parameter("data", by_keyword, annotation=body))
    handle.__name__, handle.__doc__ = name.lstrip("_"), description
    handle.__annotations__ = {each.name: each.annotation for each in declared} | {"return": reply}
    vars(handle)["__signature__"] = inspect.Signature(declared, return_annotation=reply)


_BY_HAND = [publish_turn, listing, download_model, delete_model]
ROUTES = [
    *_BY_HAND,
    *(_event_handler(kind, call) for kind, call in EVENT_ROUTES.items()),
    *(
        _call_handler(name, call)
        for name, call in routes_of(Client).items()
        if name not in {handler.handler_name for handler in _BY_HAND}
    ),
]
