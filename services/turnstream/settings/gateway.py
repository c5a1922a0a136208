"""Where the gateway listens, and whom it answers."""

from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta

Port = Annotated[int, Meta(ge=0, le=65535)]


@dataclass(frozen=True, kw_only=True)
class GatewaySettings:
    host: str = "127.0.0.1"
    port: Port = 8400
    worker_port: Port = 0
    token: Annotated[str, Meta(pattern=r"^[!-~]+\Z")] | None = field(default=None, repr=False)
    require_token: bool = True
    allowed_hosts: tuple[str, ...] = ()
    allowed_origins: tuple[str, ...] = ()
    max_followers: Annotated[int, Meta(ge=1)] = 256
    max_followers_per_session: Annotated[int, Meta(ge=1)] = 16
