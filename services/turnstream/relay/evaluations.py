"""The judgements in a record, as attributes of OpenTelemetry's GenAI evaluation event."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from turnstream.contract.relay import SESSION_TROUBLED
from turnstream.relay.messages import Record, delivery_id

EVENT_NAME = "gen_ai.evaluation.result"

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
        yield _Judgement(name, record["dominant"], record["scores"][record["dominant"]])
        if signal := record.get("signal"):
            yield _Judgement("signal", signal, 1.0)
    elif kind == "intent_routed":
        yield _Judgement("intent", record["intent"] or "none", record["confidence"])
    elif kind == SESSION_TROUBLED:
        yield _Judgement("trouble", "troubled", record["score"], ", ".join(record["reasons"]))


def evaluations(record: Record) -> list[dict[str, Any]]:
    """Empty for a record that judges nothing."""
    return [_attributes(record, judgement) for judgement in _judgements(record)]


def _attributes(record: Record, judgement: _Judgement) -> dict[str, Any]:
    turn = record.get("turn")
    attributes = {
        "gen_ai.evaluation.name": judgement.name,
        "gen_ai.evaluation.score.label": judgement.label,
        "gen_ai.evaluation.score.value": judgement.value,
        "gen_ai.evaluation.explanation": judgement.explanation,
        "log.record.uid": f"{delivery_id(record)}:{judgement.name}",
        "turnstream.turn": None if turn is None else str(turn),
        **{name: record.get(field) or None for name, field in _FROM_FIELDS.items()},
    }
    return {name: value for name, value in attributes.items() if value is not None}
