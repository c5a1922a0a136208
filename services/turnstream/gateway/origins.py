"""Which hosts and origins are the gateway's own, and what other origins' pages are told."""

import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from litestar.types import Message, Send

from turnstream.contract.errors import InvalidInput
from turnstream.machine.network import is_loopback
from turnstream.settings import Settings

PREFLIGHT_HEADERS = {
    "Access-Control-Allow-Methods": "GET",
    "Access-Control-Allow-Headers": "Authorization, Last-Event-ID",
    "Access-Control-Max-Age": "600",
}
_DEFAULT_PORTS = {"http": 80, "https": 443}


def is_own_host(header: str, settings: Settings) -> bool:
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


def allowed_origins(settings: Settings) -> frozenset[str]:
    return frozenset(map(_as_browsers_send_it, settings.allowed_origins))


def _as_browsers_send_it(address: str) -> str:
    """People paste a page's whole address."""
    if address == "*":
        return address
    with suppress(ValueError):
        parts = urlsplit(address.strip().lower())
        if parts.scheme and parts.hostname and "*" not in parts.hostname:
            default = parts.port == _DEFAULT_PORTS.get(parts.scheme, 0)
            host = parts.netloc.rpartition(":")[0] if default else parts.netloc
            return f"{parts.scheme}://{host.encode('idna').decode()}"
    raise InvalidInput(
        f"`allowed_origins` has {address!r}, which is not an origin; "
        "write each in full, such as http://localhost:3000",
        code="invalid_setting",
    )


def readable_by(origin: str, send: Send) -> Send:
    """Lets a page of that origin read the answer, be it a refusal."""
    added = [(b"access-control-allow-origin", origin.encode("latin-1")), (b"vary", b"Origin")]

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            message["headers"] = [*message.get("headers", ()), *added]
        await send(message)

    return sending
