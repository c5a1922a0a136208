"""Signing the console in.

A browser's history keeps every address, even one that the page has replaced. So a link holds a
code that works once, and never the token.
"""

import hmac
import time
from typing import Any

from litestar import Request, get, post
from litestar.datastructures import State
from msgspec import Struct

from turnstream.client import Client
from turnstream.gateway.guard import is_admin

_CODE_MS = 3600 * 1000
_UNCACHED = {"Cache-Control": "no-store"}
# A gateway forgets the used codes when it stops, so it takes none from before its start.
_STARTED = time.time() * 1000


class Code(Struct, frozen=True):
    made: int
    """In Unix milliseconds."""
    signature: str


def sign_in_link(gateway_url: str, token: str | None) -> str:
    """The address that opens the console signed in, once, within an hour."""
    made = int(time.time() * 1000)
    return f"{gateway_url}/#code={made}.{_signature(token, made)}" if token else gateway_url


def _signature(token: str, made: int) -> str:
    return hmac.digest(token.encode(), b"sign in %d" % made, "sha256")[:12].hex()


@get("/access", include_in_schema=False, response_headers=_UNCACHED)
async def access(request: Request[Any, Any, Any], client: Client) -> dict[str, bool]:
    """Tells the console whether to ask for the token, without a failed request."""
    return {"granted": is_admin(request.headers, client.settings)}


@post("/access", status_code=200, include_in_schema=False, response_headers=_UNCACHED)
async def redeem(state: State, client: Client, data: Code) -> dict[str, str | None]:
    """The token, for the code of a link; null if that is forged, old or used."""
    token, used = client.settings.token, state.setdefault("used_codes", set())
    genuine = token and hmac.compare_digest(
        data.signature.encode(), _signature(token, data.made).encode()
    )
    if not genuine or data in used or data.made < max(_STARTED, time.time() * 1000 - _CODE_MS):
        return {"token": None}
    used.add(data)
    return {"token": token}


ROUTES = [access, redeem]
