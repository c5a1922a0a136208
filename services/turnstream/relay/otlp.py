"""Delivering judgements to an OTLP endpoint, as log events or as spans.

The SDK's exporter is not used: it takes a redirect, or a batch that was rejected in part, for
a success, and does not tell a refusal from an outage.
"""

import gzip
import os
import ssl
import zlib
from collections.abc import Callable, Sequence
from urllib.parse import unquote

from turnstream.relay.evaluations import evaluations
from turnstream.relay.http import Endpoint, NotDelivered
from turnstream.relay.messages import Record
from turnstream.relay.receivers import OTLP_NAMES, Signal, otlp_variable
from turnstream.relay.sender import Sender

_OUTAGES = frozenset({429, 502, 503, 504})
# A wrong address or key is mended in the settings, and the records wait for that.
_WRONG_SETTINGS = frozenset({*range(300, 400), 401, 403})
_NO_SUCH_SIGNAL = frozenset({404, 405, 501})
_COMPRESSIONS: dict[str, Callable[[bytes], bytes]] = {
    "gzip": gzip.compress,
    "deflate": zlib.compress,
}


class OtlpSender(Sender):
    """Its variables may be meant for other programs, so a fault in them stops nothing else."""

    entries_at_once = 100

    def __init__(self, signal: Signal) -> None:
        super().__init__(OTLP_NAMES[signal])
        self._signal = signal

    def wants(self, record: Record) -> bool:
        """History has a place among live traces only if it names its own."""
        return bool(evaluations(record) and (record.get("traceparent") or not record.get("past")))

    async def _send(self, records: Sequence[Record]) -> None:
        try:
            from turnstream.relay import protobuf
        except ImportError:
            raise NotDelivered("OpenTelemetry needs `pip install turnstream[otel]`") from None
        signal = self._signal
        self.endpoint = self.endpoint or _open(signal)
        body = protobuf.request(signal, records, _resource())
        headers = _pairs(otlp_variable(signal, "HEADERS"))
        headers["content-type"] = "application/x-protobuf"
        if (compression := otlp_variable(signal, "COMPRESSION").lower()) in _COMPRESSIONS:
            body, headers["content-encoding"] = _COMPRESSIONS[compression](body), compression

        reply = await self.endpoint.post(body, headers)
        if reply.status in _OUTAGES | _WRONG_SETTINGS:
            raise NotDelivered(reply.problem, retry_after=reply.retry_after)
        if reply.status in _NO_SUCH_SIGNAL:
            advice = f"if it takes no {signal}, set OTEL_{signal.upper()}_EXPORTER=none"
            raise NotDelivered(f"{reply.problem}; {advice}", then="drop")
        if not reply.ok:
            raise NotDelivered(f"{reply.problem}, so that batch is dropped", then="drop")
        if rejected := protobuf.rejected(signal, reply):
            raise NotDelivered(f"it rejected {rejected:,} of a batch's judgements", then="drop")


def _open(signal: Signal) -> Endpoint:
    if otlp_variable(signal, "PROTOCOL") not in ("", "http/protobuf"):
        raise NotDelivered(
            "OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf, usually on port 4318"
        )
    url = os.environ.get(f"OTEL_EXPORTER_OTLP_{signal.upper()}_ENDPOINT")
    url = url or f"{otlp_variable(signal, 'ENDPOINT').rstrip('/')}/v1/{signal}"
    try:
        # In seconds, as OpenTelemetry's Python exporters read it.
        seconds = float(otlp_variable(signal, "TIMEOUT") or 10)
        tls = ssl.create_default_context(cafile=otlp_variable(signal, "CERTIFICATE") or None)
        if certificate := otlp_variable(signal, "CLIENT_CERTIFICATE"):
            tls.load_cert_chain(certificate, otlp_variable(signal, "CLIENT_KEY") or None)
    except (ValueError, OSError) as error:
        raise NotDelivered(f"an OTEL_EXPORTER_OTLP variable is wrong: {error}") from None
    return Endpoint(url, seconds, tls)


def _resource() -> dict[str, str]:
    given = _pairs(os.environ.get("OTEL_RESOURCE_ATTRIBUTES", ""))
    name = os.environ.get("OTEL_SERVICE_NAME") or given.get("service.name", "turnstream")
    return {**given, "service.name": name}


def _pairs(variable: str) -> dict[str, str]:
    parts = (pair.partition("=") for pair in variable.split(",") if "=" in pair)
    return {unquote(name.strip()): unquote(value.strip()) for name, _, value in parts}
