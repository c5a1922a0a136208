"""Delivering judgements to an OTLP endpoint, each under the host's own span."""

import asyncio
import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING

from turnstream.relay.evaluations import evaluations
from turnstream.relay.messages import Record
from turnstream.relay.receivers import OTLP, NotDelivered, Receiver

if TYPE_CHECKING:
    from turnstream.relay.otlp_exporter import Exporter

_PROTOCOL = "http/protobuf"
_PROTOCOL_VARIABLES = ("OTEL_EXPORTER_OTLP_LOGS_PROTOCOL", "OTEL_EXPORTER_OTLP_PROTOCOL")


class OtlpReceiver(Receiver):
    """Its variables may be meant for other programs, so a fault in them stops nothing else."""

    entries_at_once = 100

    def __init__(self) -> None:
        super().__init__(OTLP)
        self._exporter: Exporter | None = None
        # Not the loop's own pool: a dead endpoint would fill it, and hold up webhooks' DNS.
        self._thread = ThreadPoolExecutor(1, "otlp")

    def wants(self, record: Record) -> bool:
        return bool(evaluations(record))

    async def send(self, records: Sequence[Record]) -> None:
        await asyncio.get_running_loop().run_in_executor(self._thread, self._export, records)

    def _export(self, records: Sequence[Record]) -> None:
        self._exporter = self._exporter or _open_exporter()
        if not self._exporter.export(records):
            raise NotDelivered("the export failed; the relay's log says why")

    async def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        if self._exporter:
            self._exporter.close()


def _open_exporter() -> "Exporter":
    for variable in _PROTOCOL_VARIABLES:
        if protocol := os.environ.get(variable):
            if protocol != _PROTOCOL:
                raise NotDelivered(f"{variable} must be {_PROTOCOL}, usually on port 4318")
            break
    try:
        from turnstream.relay.otlp_exporter import Exporter
    except ImportError:
        raise NotDelivered("OpenTelemetry is not installed; install `turnstream[otel]`") from None
    return Exporter()
