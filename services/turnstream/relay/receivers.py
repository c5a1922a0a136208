"""Which receivers the settings name."""

import os
from hashlib import blake2b
from typing import Literal
from urllib.parse import urlsplit

from turnstream.settings import Settings
from turnstream.settings.relay import Webhook

Signal = Literal["logs", "traces"]
OTLP_NAMES: dict[Signal, str] = {"logs": "otlp", "traces": "otlp-traces"}
"""Each is a receiver of its own, so that a refusal of one never holds up the other."""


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
