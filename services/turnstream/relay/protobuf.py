"""Judgements in OTLP's messages, each under the host's own span. It needs the `otel` extra."""

from collections.abc import Sequence
from contextlib import suppress
from hashlib import blake2b
from importlib.metadata import version
from typing import Any

from google.protobuf import json_format
from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.logs.v1 import logs_service_pb2 as logs_service
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace_service
from opentelemetry.proto.common.v1.common_pb2 import (
    AnyValue,
    ArrayValue,
    InstrumentationScope,
    KeyValue,
)
from opentelemetry.proto.logs.v1 import logs_pb2 as logs
from opentelemetry.proto.resource.v1.resource_pb2 import Resource
from opentelemetry.proto.trace.v1 import trace_pb2 as trace

from turnstream.relay.evaluations import EVENT_NAME, NAME, UID, evaluations, for_span
from turnstream.relay.http import Reply
from turnstream.relay.messages import Record
from turnstream.relay.receivers import Signal

_NANOSECONDS_PER_MS = 1_000_000
_SCOPE = InstrumentationScope(name="turnstream", version=version("turnstream"))


def request(signal: Signal, records: Sequence[Record], resource: dict[str, str]) -> bytes:
    judgements = [(record, each) for record in records for each in evaluations(record)]
    source = Resource(attributes=_attributes(resource))
    if signal == "logs":
        events = logs.ScopeLogs(scope=_SCOPE, log_records=[_event(*each) for each in judgements])
        batch = logs.ResourceLogs(resource=source, scope_logs=[events])
        return bytes(
            logs_service.ExportLogsServiceRequest(resource_logs=[batch]).SerializeToString()
        )
    spans = trace.ScopeSpans(scope=_SCOPE, spans=[_span(*each) for each in judgements])
    tree = trace.ResourceSpans(resource=source, scope_spans=[spans])
    return bytes(trace_service.ExportTraceServiceRequest(resource_spans=[tree]).SerializeToString())


def rejected(signal: Signal, reply: Reply) -> int:
    """How many items a reply's `partial_success` counts. Some backends answer in JSON."""
    of_logs = signal == "logs"
    answer: Any = (
        logs_service.ExportLogsServiceResponse()
        if of_logs
        else trace_service.ExportTraceServiceResponse()
    )
    with suppress(DecodeError, json_format.ParseError, UnicodeError):
        if "json" in reply.content_type:
            json_format.Parse(reply.body, answer, ignore_unknown_fields=True)
        else:
            answer.ParseFromString(reply.body)
    partial = answer.partial_success
    return int(partial.rejected_log_records if of_logs else partial.rejected_spans)


def _event(record: Record, attributes: dict[str, Any]) -> logs.LogRecord:
    trace_id, parent_id, flags = _parent(record)
    return logs.LogRecord(
        event_name=EVENT_NAME,
        time_unix_nano=_occurred(record),
        observed_time_unix_nano=record["time"] * _NANOSECONDS_PER_MS,
        severity_number=logs.SEVERITY_NUMBER_INFO,
        trace_id=trace_id,
        span_id=parent_id,
        flags=int.from_bytes(flags),
        attributes=_attributes(attributes),
    )


def _span(record: Record, attributes: dict[str, Any]) -> trace.Span:
    """Its ids are the same when it is sent twice. With no parent, it is a trace of its own."""
    trace_id, parent_id, _ = _parent(record)
    own = blake2b(attributes[UID].encode(), digest_size=16).digest()
    return trace.Span(
        name=f"turnstream.{attributes[NAME]}",
        kind=trace.Span.SPAN_KIND_INTERNAL,
        trace_id=trace_id or own,
        span_id=own[:8],
        parent_span_id=parent_id,
        start_time_unix_nano=_occurred(record),
        end_time_unix_nano=_occurred(record),
        attributes=_attributes(for_span(attributes)),
    )


def _parent(record: Record) -> list[bytes]:
    """The trace's id, the span's id and the flags. An id of zeros stands for none."""
    parts = [bytes.fromhex(part) for part in (record.get("traceparent") or "---").split("-")[1:]]
    return parts if any(parts[0]) and any(parts[1]) else [b"", b"", b""]


def _occurred(record: Record) -> int:
    return int(record.get("occurred") or record["time"]) * _NANOSECONDS_PER_MS


def _attributes(values: dict[str, Any]) -> list[KeyValue]:
    return [KeyValue(key=name, value=_value(value)) for name, value in values.items()]


def _value(value: str | float | list[str]) -> AnyValue:
    if isinstance(value, list):
        return AnyValue(array_value=ArrayValue(values=map(_value, value)))
    return AnyValue(string_value=value) if isinstance(value, str) else AnyValue(double_value=value)
