"""Settings of the log, and those that several services share."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

import platformdirs
from msgspec import Meta

from turnstream.contract.limits import MAX_INBOX_EVENTS

Seconds = Annotated[float, Meta(gt=0)]
Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[int, Meta(ge=1)]
Namespace = Annotated[
    str,
    Meta(
        pattern=r"^[A-Za-z0-9_.-]{1,64}\Z",
        description="up to 64 letters, digits, dots, hyphens and underscores",
    ),
]


@dataclass(frozen=True, kw_only=True)
class CoreSettings:
    redis_url: (
        Annotated[
            str,
            Meta(pattern=r"^(rediss?|unix)://", description="a redis://, rediss:// or unix:// URL"),
        ]
        | None
    ) = field(default=None, repr=False)
    namespace: Namespace | None = None
    partitions: Annotated[int, Meta(ge=1, le=1024)] | None = None
    inbox_limit: Positive = MAX_INBOX_EVENTS
    wait_replicas: Annotated[int, Meta(ge=0)] = 0
    lease_seconds: Annotated[float, Meta(ge=1)] = 5.0
    handler_timeout: Seconds = 30.0
    services: tuple[str, ...] = ()
    feed_hours: Annotated[float, Meta(gt=0)] = 24.0
    teach_hours: Annotated[float, Meta(gt=0)] = 72.0
    retention_days: Annotated[float, Meta(gt=0)] | None = None
    session_idle_days: Annotated[float, Meta(gt=0)] | None = None

    home: Path = field(default_factory=lambda: platformdirs.user_data_path("turnstream"))
    model_dir: Path = field(
        default_factory=lambda: platformdirs.user_cache_path("turnstream") / "models"
    )
    threads: Positive | None = None
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    llm_base_url: str | None = None
    llm_api_key: str | None = field(default=None, repr=False)
    llm_model: str | None = None
    llm_extra_body: dict[str, Any] = field(default_factory=dict)
