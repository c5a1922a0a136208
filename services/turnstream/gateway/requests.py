"""Reading requests as the rest of the pipeline reads events."""

from typing import Any
from urllib.parse import unquote

from litestar import Request
from litestar.connection import ASGIConnection
from litestar.handlers import BaseRouteHandler
from litestar.types import ASGIApp, Receive, Scope, Send

from turnstream.contract.codec import decode
from turnstream.contract.errors import InvalidInput
from turnstream.inputs.files import decode_text

_INJECTED = ("client", "data", "request")


class StrictRequest(Request[Any, Any, Any]):
    """Litestar's own decoding would coerce values, and quote them in its errors."""

    async def body(self) -> bytes:
        """No body is an object with no fields, so the error names the field that is missing."""
        return await super().body() or b"{}"

    async def json(self) -> Any:
        data = self.route_handler.parsed_fn_signature.parameters.get("data")
        return decode(decode_text(await self.body()), data.annotation if data else Any)


async def refuse_unknown_parameters(
    request: ASGIConnection[Any, Any, Any, Any], handler: BaseRouteHandler
) -> None:
    """A misspelt filter would otherwise widen what is listed, or removed."""
    if not (request.scope["query_string"] and request.scope["path"].startswith(("/v1/", "/api/"))):
        return
    parameters = handler.parsed_fn_signature.parameters
    known = [name for name in parameters if name not in (*_INJECTED, *request.path_params)]
    if unknown := sorted(request.query_params.keys() - {*known, "token"}):
        takes = ", ".join(f"`{name}`" for name in known) or "none"
        raise InvalidInput(
            f"{unknown[0][:40]!r} is no parameter of this route, which takes {takes}"
        )


def route_by_raw_path(app: ASGIApp) -> ASGIApp:
    """An id may hold `/`, so a path is split first, and `decode_path_parameters` runs after."""

    async def routed(scope: Scope, receive: Receive, send: Send) -> None:
        if raw_path := scope.get("raw_path"):
            scope["path"] = raw_path.partition(b"?")[0].decode("latin-1")
        await app(scope, receive, send)

    return routed


def decode_path_parameters(app: ASGIApp) -> ASGIApp:
    async def decoded(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            scope["path_params"] = {
                name: unquote(value, errors="strict") if isinstance(value, str) else value
                for name, value in scope["path_params"].items()
            }
        except UnicodeDecodeError:
            raise InvalidInput("an id in the path must be percent-encoded UTF-8") from None
        await app(scope, receive, send)

    return decoded
