"""Where the relay delivers the feed."""

import base64
from dataclasses import dataclass
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta, Struct

MAX_WEBHOOKS = 32
_SHORTEST_SECRET_BYTES = 24


class Webhook(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    secret: str
    on: Annotated[tuple[str, ...], Meta(min_length=1)] = ("trouble",)
    """Record types, `trouble` for a session that becomes troubled, or `*` for everything."""
    name: Annotated[str, Meta(pattern=r"^[\w.-]{1,64}\Z")] | None = None
    """With a name, it keeps its place in the feed when its URL changes."""

    def __post_init__(self) -> None:
        if not _is_http(self.url):
            raise ValueError("`url` must be an address that starts with http:// or https://")
        if _secret_bytes(self.secret.removeprefix("whsec_")) < _SHORTEST_SECRET_BYTES:
            raise ValueError(
                f"`secret` must be base64 of at least {_SHORTEST_SECRET_BYTES} random bytes of "
                "your own; `openssl rand -base64 32` makes one"
            )

    def __repr__(self) -> str:
        """A URL's path or query is often a secret too."""
        return f"Webhook(host={urlsplit(self.url).hostname!r}, on={self.on!r})"


def _is_http(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _secret_bytes(text: str) -> int:
    """As leniently as the Standard Webhooks libraries read it."""
    try:
        return len(base64.b64decode(text + "=="))
    except ValueError:
        return 0


@dataclass(frozen=True, kw_only=True)
class RelaySettings:
    webhooks: Annotated[tuple[Webhook, ...], Meta(max_length=MAX_WEBHOOKS)] = ()
    webhook_timeout: Annotated[float, Meta(gt=0, le=300)] = 15.0
