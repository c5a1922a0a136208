"""What a session already holds, read from its records and from its events that still wait."""

import hmac
import time
from collections.abc import Iterable
from typing import NamedTuple

from turnstream.contract.emotion import Role, TurnStopped
from turnstream.history.conversation import MOST_CHARACTERS
from turnstream.history.rows import Row

TurnId = int | str | None

NEAR_MS = 60_000
"""How far a hook's record may lie from the transcript's time of the same thing."""


class Fingerprints:
    """Equal for equal texts of one session, and of no use without the deployment's secret.

    A message's event id ends with its fingerprint, so the records themselves say what was sent.
    """

    def __init__(self, secret: bytes, session_id: str) -> None:
        self._key = hmac.digest(secret, b"conversation " + session_id.encode(), "sha256")
        # A backup that is restored elsewhere holds the fingerprints of another secret.
        self._start = f"~{self._key[:2].hex()}"

    def __call__(self, *parts: object) -> str:
        return self._start + hmac.digest(self._key, ascii(parts).encode(), "sha256")[:8].hex()

    def within(self, event_id: str) -> str:
        _, found, digest = event_id.rpartition(self._start)
        return found and found + digest


class Held(NamedTuple):
    """One message."""

    role: Role
    turn: TurnId
    time: int
    length: int
    fingerprint: str
    """Empty for one that came another way, such as through `/v1/prompt`."""
    calls: int
    interrupted: bool
    past: bool


class Recorded:
    def __init__(
        self, records: list[Row], waiting: Iterable[TurnStopped], fingerprints: Fingerprints
    ) -> None:
        self.fingerprints = fingerprints
        # An event that was committed between the two readings is in both.
        turns = {each.get("event_id"): each for each in records if each["type"] == "turn_scored"}
        for event in waiting:
            turns.setdefault(event.event_id, _as_record(event))
        rows = [*records, *turns.values()]
        self.event_ids: set[str | None] = {row.get("event_id") for row in rows}
        # An intent is sent before its turn, which a retry must then give the same number.
        self.turns: set[TurnId] = {
            row.get("turn")
            for row in rows
            if row.get("type") != "intent_routed"
            or not fingerprints.within(row.get("event_id", ""))
        }
        self.routed = {each.get("turn") for each in records if each["type"] == "intent_routed"}
        self.messages = list(map(self._held, turns.values()))
        self.ratings = [
            each["rating"]
            for each in records
            if each["type"] == "rated" and each["by"] == "user" and each.get("turn") is None
        ]
        self._uses: dict[str, list[tuple[TurnId, int]]] = {}
        for use in (each for each in records if each["type"] in ("used", "loaded")):
            self._uses.setdefault(use["key"], []).append((use.get("turn"), _time(use)))

    def has_use(self, key: str, turn: TurnId, near: int | None) -> bool:
        uses = self._uses.get(key, ())
        return any(other == turn or (near and abs(at - near) < NEAR_MS) for other, at in uses)

    def _held(self, record: Row) -> Held:
        return Held(
            record.get("role", "assistant"),
            record.get("turn"),
            _time(record),
            min(record["length"], MOST_CHARACTERS),
            self.fingerprints.within(record.get("event_id") or ""),
            sum(counts["calls"] for counts in record.get("tools", {}).values()),
            record.get("interrupted", False),
            record.get("past", False),
        )


def _time(record: Row) -> int:
    return int(record.get("occurred") or record["time"])


def _as_record(event: TurnStopped) -> Row:
    shared = ("event_id", "role", "turn", "occurred", "interrupted", "past")
    tools = {"": {"calls": len(event.calls)}}
    made = {"length": len(event.text), "tools": tools, "time": time.time_ns() // 10**6}
    return {name: getattr(event, name) for name in shared} | made
