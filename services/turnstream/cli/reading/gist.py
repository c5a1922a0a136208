"""A record in a few words."""

from typing import Any

from turnstream.cli.common import counted

_COUNTS = ("calls", "errors", "rejected")


def gist(record: dict[str, Any]) -> str:
    match record:
        case {"type": "turn_scored"}:
            return f"{record.get('role', 'assistant')}: {', '.join(_turn(record))}"
        case {"type": "rated", "rating": rating, "by": rater}:
            return f"{rating}, by the {rater}"
        case {"type": "intent_routed", "intent": intent, "confidence": sure, "engine": engine}:
            return f"{intent} {sure:.2f}, by {engine}" if intent else "no intent"
        case {"type": "searched", "matches": matches}:
            return ", ".join(match[0] for match in matches[:3]) or "no match"
        case {"correction": {"kind": kind, "name": name}}:
            return f"{kind}: {name or 'none'}"
        case {"key": key}:
            return f"{key}, failed" if record.get("ok") is False else str(key)
    return ""


def _turn(record: dict[str, Any]) -> list[str]:
    dominant, tools = record["dominant"], record.get("tools", {}).values()
    calls, errors, refused = (sum(each.get(name, 0) for each in tools) for name in _COUNTS)
    parts = [
        record["length"] and f"{dominant} {record['scores'][dominant]:.2f}",
        record.get("signal"),
        calls and counted(calls, "call"),
        errors and f"{errors} failed",
        refused and f"{refused} refused",
        record.get("interrupted") and "interrupted",
    ]
    return [part for part in parts if part] or ["no text"]
