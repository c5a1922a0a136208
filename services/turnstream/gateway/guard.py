"""Who may ask: the Host, the Origin and the token of every request."""

import hmac
import ipaddress
from urllib.parse import urlsplit

from litestar.datastructures import Headers
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Receive, Scope, Send

from turnstream.contract.codec import encode
from turnstream.contract.errors import ErrorReply, Forbidden, TurnstreamError, Unauthorized
from turnstream.gateway.errors import reply_with
from turnstream.network import is_loopback
from turnstream.settings import Settings

OPEN_PATHS = frozenset({"/healthz", "/readyz", "/metrics"})
"""Probes and scrapers carry no token, and these say nothing of any session."""


def guarded(app: ASGIApp, settings: Settings) -> ASGIApp:
    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        try:
            if scope["type"] in ("http", "websocket"):
                _check(scope, settings)
        except TurnstreamError as error:
            refusal = ASGIResponse(
                body=encode(ErrorReply(error.problem)),
                status_code=error.status,
                headers=reply_with(error).headers,
            )
            await refusal(scope, receive, send)
        else:
            await app(scope, receive, send)

    return guard


def _check(scope: Scope, settings: Settings) -> None:
    headers = Headers.from_scope(scope)
    host, origin = headers.get("host", ""), headers.get("origin")
    if not _is_own_host(host, settings):
        raise Forbidden("the Host header is foreign; add that name to `allowed_hosts`")
    if origin and origin.partition("://")[2] != host and origin not in settings.allowed_origins:
        raise Forbidden("the Origin header is foreign; add that origin to `allowed_origins`")
    if settings.token and scope["path"] not in OPEN_PATHS:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        right = hmac.compare_digest(given.strip().encode(), settings.token.encode())
        if scheme.lower() != "bearer" or not right:
            raise Unauthorized("send the gateway's `token` as `Authorization: Bearer <token>`")


def _is_own_host(header: str, settings: Settings) -> bool:
    """A web page can point a name of its own at this machine, but it cannot use an address."""
    try:
        name = urlsplit(f"//{header}").hostname or ""
        allowed = {urlsplit(f"//{host}").hostname for host in settings.allowed_hosts}
        if is_loopback(name) or name == settings.host or {name, "*"} & allowed:
            return True
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return not is_loopback(settings.host)
