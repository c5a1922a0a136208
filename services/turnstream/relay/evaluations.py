"""The judgements in a record, as attributes of OpenTelemetry's GenAI evaluation event."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from turnstream.contract.relay import SESSION_TROUBLED
from turnstream.relay.messages import Record, delivery_id

EVENT_NAME = "gen_ai.evaluation.result"
NAME, UID = "gen_ai.evaluation.name", "log.record.uid"
_LABEL = "gen_ai.evaluation.score.label"

_FROM_FIELDS = {
    "gen_ai.conversation.id": "session_id",
    "gen_ai.agent.id": "agent_id",
    "user.id": "user_id",
    "turnstream.tags": "tags",
    "turnstream.event_id": "event_id",
    "turnstream.role": "role",
    "turnstream.engine": "engine",
}


class _Judgement(NamedTuple):
    name: str
    label: str
    value: float | None
    explanation: str | None = None


def _judgements(record: Record) -> Iterator[_Judgement]:
    kind = record["type"]
    if kind == "turn_scored":
        name = "user_emotion" if record.get("role") == "user" else "emotion"
        # A turn may have only calls, and then there is no feeling to judge.
        if record["length"]:
            yield _Judgement(name, record["dominant"], record["scores"][record["dominant"]])
        if signal := record.get("signal"):
            yield _Judgement("signal", signal, 1.0)
    elif kind == "intent_routed":
        yield _Judgement("intent", record["intent"] or "none", record["confidence"])
    elif kind == "rated":
        good = record["rating"] == "good"
        yield _Judgement(f"{record.get('by', 'user')}_rating", record["rating"], float(good))
    elif kind == SESSION_TROUBLED:
        yield _Judgement("trouble", "troubled", record["score"], ", ".join(record["reasons"]))


def evaluations(record: Record) -> list[dict[str, Any]]:
    """Empty for a record that judges nothing."""
    return [_attributes(record, judgement) for judgement in _judgements(record)]


def for_span(attributes: dict[str, Any]) -> dict[str, Any]:
    """With the names by which Phoenix and Langfuse know a judgement, its result and its session."""
    known = {
        "openinference.span.kind": "EVALUATOR",
        "output.value": attributes[_LABEL],
        "session.id": attributes.get("gen_ai.conversation.id"),
    }
    return attributes | {name: value for name, value in known.items() if value}


def _attributes(record: Record, judgement: _Judgement) -> dict[str, Any]:
    turn = record.get("turn")
    attributes = {
        NAME: judgement.name,
        _LABEL: judgement.label,
        "gen_ai.evaluation.score.value": judgement.value,
        "gen_ai.evaluation.explanation": judgement.explanation,
        UID: f"{delivery_id(record)}:{judgement.name}",
        "turnstream.turn": None if turn is None else str(turn),
        **{name: record.get(field) or None for name, field in _FROM_FIELDS.items()},
    }
    return {name: value for name, value in attributes.items() if value is not None}
