"""Who may ask: the Host, the Origin and the token of every request."""

import hmac
import re
from urllib.parse import parse_qs, unquote

from litestar.datastructures import Headers
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Receive, Scope, Send

from turnstream.client import Client
from turnstream.contract.codec import encode
from turnstream.contract.console import TOKEN_PREFIX
from turnstream.contract.errors import ErrorReply, Forbidden, TurnstreamError, Unauthorized
from turnstream.gateway import origins
from turnstream.gateway.errors import reply_with
from turnstream.gateway.redaction import redacted
from turnstream.settings import Settings

TOKEN_EXPIRES = "token_expires"
"""In the state of a request made with a read-only token: when that expires."""
# Probes and scrapers carry no token, and these say nothing of any session.
_OPEN_PATHS = frozenset({"/healthz", "/readyz", "/metrics", "/access"})
_PUBLIC_FILE = re.compile(r"/|/widget\.(js|json)|/console/[\w/-]+\.\w+")
_SESSION_READ = re.compile(r"/v1/sessions/([^/]+)(/records|/events)?")


class Guard:
    def __init__(self, app: ASGIApp, client: Client) -> None:
        self._app, self._client, self._settings = app, client, client.settings
        self._allowed = origins.allowed_origins(client.settings)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answer = self._app
        if scope["type"] in ("http", "websocket"):
            headers = Headers.from_scope(scope)
            if reader := self._reader(scope, headers):
                send = origins.readable_by(reader, send)
            try:
                answer = await self._admit(scope, headers)
            except TurnstreamError as error:
                answer = ASGIResponse(
                    body=encode(ErrorReply(error.problem)),
                    status_code=error.status,
                    headers=reply_with(error).headers,
                )
        await answer(scope, receive, send)

    def _reader(self, scope: Scope, headers: Headers) -> str | None:
        """The other origin, if any, whose pages may see the answer."""
        if _PUBLIC_FILE.fullmatch(scope["path"]):
            return "*"
        origin = _other_origin(headers)
        return origin if _SESSION_READ.fullmatch(scope["path"]) and self._allows(origin) else None

    def _allows(self, origin: str | None) -> bool:
        return bool({origin, "*"} & self._allowed)

    async def _admit(self, scope: Scope, headers: Headers) -> ASGIApp:
        path, method, origin = scope["path"], scope.get("method"), _other_origin(headers)
        if not origins.is_own_host(headers.get("host", ""), self._settings):
            raise Forbidden("the Host header is foreign; add that name to `allowed_hosts`")
        if method == "GET" and _PUBLIC_FILE.fullmatch(path):
            return self._app
        if origin and not self._allows(origin):
            raise Forbidden("the Origin header is foreign; add that origin to `allowed_origins`")
        session = _SESSION_READ.fullmatch(path)
        if origin and session and method == "OPTIONS":
            return ASGIResponse(status_code=204, headers=origins.PREFLIGHT_HEADERS)

        admin, given = is_admin(headers, self._settings), _given_token(scope, headers)
        reading = session if method == "GET" else None
        if given.startswith(TOKEN_PREFIX) and given != self._settings.token:
            if not reading:
                raise Forbidden("a read-only token can only read its session; use `token`")
            expires = await self._client.check_session_token(unquote(reading[1]), given)
            scope.setdefault("state", {})[TOKEN_EXPIRES] = expires
            return redacted(self._app)
        if origin and reading:
            raise Unauthorized(
                "a page on another origin needs a read-only token, never the gateway's own; "
                "`turnstream session token ID` mints one"
            )
        if not (admin or path in _OPEN_PATHS):
            cause = "that is not the gateway's token" if _bearer(headers) else "a token is needed"
            raise Unauthorized(
                f"{cause}; `turnstream token` prints it where the gateway runs. Send it as "
                "`Authorization: Bearer <token>`, or set TURNSTREAM_TOKEN for a client or a host"
            )
        if origin and not self._settings.token:
            # A page that may embed the widget could otherwise write, if only blindly.
            raise Forbidden("a page on another origin can only read a session, by its token")
        return self._app


def is_admin(headers: Headers, settings: Settings) -> bool:
    """The gateway's own token counts only in the header, since addresses end up in logs."""
    expected = settings.token
    return not expected or hmac.compare_digest(_bearer(headers).encode(), expected.encode())


def _bearer(headers: Headers) -> str:
    scheme, _, token = headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _given_token(scope: Scope, headers: Headers) -> str:
    """A browser's EventSource can send no header."""
    query = parse_qs(scope["query_string"].decode("latin-1"))
    return _bearer(headers) or query.get("token", [""])[0]


def _other_origin(headers: Headers) -> str | None:
    origin = headers.get("origin", "")
    return origin if origin and origin.partition("://")[2] != headers.get("host") else None
