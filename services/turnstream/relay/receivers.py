"""What a receiver is, and which ones the settings name."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from hashlib import blake2b
from urllib.parse import urlsplit

from turnstream.relay.messages import Record
from turnstream.settings import Settings
from turnstream.settings.relay import Webhook

OTLP = "otlp"
_ENDPOINT_VARIABLES = ("OTEL_EXPORTER_OTLP_LOGS_ENDPOINT", "OTEL_EXPORTER_OTLP_ENDPOINT")


class NotDelivered(Exception):
    """Its message is shown in `status`, so it holds no address and nothing that was sent."""

    def __init__(self, message: str, *, retry_after: float = 0.0, refused: bool = False) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        self.refused = refused
        """The receiver is up, and might take other records."""


class Receiver(ABC):
    entries_at_once = 1

    def __init__(self, name: str) -> None:
        self.name = name

    @abstractmethod
    def wants(self, record: Record) -> bool: ...

    @abstractmethod
    async def send(self, records: Sequence[Record]) -> None:
        """Returns once the receiver has them all. Otherwise it raises `NotDelivered`."""

    @abstractmethod
    async def close(self) -> None: ...


def group_of(receiver_name: str) -> str:
    return f"relay:{receiver_name}"


def named_webhooks(settings: Settings) -> dict[str, Webhook]:
    named: dict[str, Webhook] = {}
    for webhook in settings.webhooks:
        digest = blake2b(webhook.url.encode(), digest_size=4).hexdigest()
        name = webhook.name or f"{urlsplit(webhook.url).hostname}-{digest}"
        while name in named or name == OTLP:
            name += "+"
        named[name] = webhook
    return named


def otlp_is_on() -> bool:
    """By OpenTelemetry's own variables."""
    exporters = os.environ.get("OTEL_LOGS_EXPORTER", "").lower() or OTLP
    return (
        any(os.environ.get(name) for name in _ENDPOINT_VARIABLES)
        and OTLP in exporters
        and os.environ.get("OTEL_SDK_DISABLED", "").lower() != "true"
    )


def receiver_names(settings: Settings) -> list[str]:
    """Empty when there is nowhere to deliver to."""
    return [*named_webhooks(settings), *([OTLP] if otlp_is_on() else [])]
