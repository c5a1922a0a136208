"""What a receiver is, and which ones the settings name."""

import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from hashlib import blake2b
from typing import Literal
from urllib.parse import urlsplit

from turnstream.relay.messages import Record
from turnstream.settings import Settings
from turnstream.settings.relay import Webhook

Signal = Literal["logs", "traces"]
OTLP_NAMES: dict[Signal, str] = {"logs": "otlp", "traces": "otlp-traces"}
"""Each is a receiver of its own, so that a refusal of one never holds up the other."""

Remedy = Literal["retry", "set_aside", "drop", "stop"]
"""`set_aside` is for a receiver that is up, and might take other records."""


class NotDelivered(Exception):
    """Its message is shown in `status`, so it holds no address and nothing that was sent."""

    def __init__(self, message: str, *, then: Remedy = "retry", retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.then, self.retry_after = then, retry_after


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
        while name in named or name in OTLP_NAMES.values():
            name += "+"
        named[name] = webhook
    return named


def otlp_signals() -> list[Signal]:
    """Those that OpenTelemetry's own variables turn on."""
    if os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true":
        return []
    return [
        signal
        for signal in OTLP_NAMES
        if otlp_variable(signal, "ENDPOINT")
        and "otlp" in (os.environ.get(f"OTEL_{signal.upper()}_EXPORTER") or "otlp").lower()
    ]


def otlp_variable(signal: Signal, name: str) -> str:
    """The signal's own, or else the general one."""
    own = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_{name}")
    return own or os.environ.get(f"OTEL_EXPORTER_OTLP_{name}", "")


def receiver_names(settings: Settings) -> list[str]:
    """Empty when there is nowhere to deliver to."""
    return [*named_webhooks(settings), *(OTLP_NAMES[signal] for signal in otlp_signals())]
