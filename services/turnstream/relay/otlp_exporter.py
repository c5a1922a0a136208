"""OpenTelemetry's exporter, called directly: the SDK's batching would drop what fails."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.logs import LogRecord, SeverityNumber
from opentelemetry.sdk.logs import ReadableLogRecord
from opentelemetry.sdk.logs.export import LogRecordExportResult
from opentelemetry.sdk.resources import SERVICE_NAME, OTELResourceDetector, Resource
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from turnstream.relay.evaluations import EVENT_NAME, evaluations
from turnstream.relay.messages import Record

_NANOSECONDS_PER_MS = 1_000_000


class Exporter:
    def __init__(self) -> None:
        self._exporter = OTLPLogExporter()
        self._scope = InstrumentationScope("turnstream", version("turnstream"))
        own = Resource.create({SERVICE_NAME: "turnstream"})
        self._resource = own.merge(OTELResourceDetector().detect())

    def export(self, records: Sequence[Record]) -> bool:
        events = [event for record in records for event in self._events(record)]
        return self._exporter.export(events) is LogRecordExportResult.SUCCESS

    def _events(self, record: Record) -> Iterator[ReadableLogRecord]:
        carrier = {"traceparent": record.get("traceparent") or ""}
        parent = TraceContextTextMapPropagator().extract(carrier, Context())
        for attributes in evaluations(record):
            event = LogRecord(
                event_name=EVENT_NAME,
                timestamp=(record.get("occurred") or record["time"]) * _NANOSECONDS_PER_MS,
                observed_timestamp=record["time"] * _NANOSECONDS_PER_MS,
                context=parent,
                severity_number=SeverityNumber.INFO,
                attributes=attributes,
            )
            yield ReadableLogRecord(event, self._resource, self._scope)

    def close(self) -> None:
        self._exporter.shutdown()
