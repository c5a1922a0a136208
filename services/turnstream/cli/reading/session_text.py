"""A session's bad turns in their own words, read from a transcript on this machine."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from rich.table import Table

from turnstream.cli.common import console, plain, when
from turnstream.cli.reading.gist import gist
from turnstream.client import Client
from turnstream.contract.errors import NotFound
from turnstream.contract.session import SessionView
from turnstream.history.additions import read_recorded
from turnstream.history.conversation import Turn
from turnstream.history.matching import match_by_time
from turnstream.history.sources import find_conversation

_MOST_CHARACTERS = 700
_OUTCOMES = {"ok": "", "error": " (failed)", "rejected": " (refused)"}


class Line(Struct):
    role: str
    text: str


class BadTurn(Struct):
    turn: int | str | None
    time: int | None
    why: list[str]
    lines: list[Line]
    """A message that pushes back comes after the request and the reply that drew it."""


async def read_bad_turns(
    client: Client, view: SessionView, records: list[dict[str, Any]], path: Path | None
) -> list[BadTurn]:
    conversation = find_conversation(view.session_id, view.host, path)
    if conversation is None:
        raise NotFound(
            "this machine has no transcript of that session, and turnstream keeps no text; "
            "name the transcript, or the file of messages, with --path"
        )
    bad: dict[object, list[dict[str, Any]]] = {}
    for record in (each for each in records if each["type"] in ("turn_scored", "rated")):
        if _is_bad(record) or record.get("event_id") == view.trouble.event_id:
            bad.setdefault(record.get("turn"), []).append(record)
    matches = match_by_time(conversation.turns, await read_recorded(client.log, view.session_id))
    # A rating of the whole session was given after its last turn.
    bad.setdefault(matches[-1].id, []).extend(bad.pop(None, []))
    found = []
    for place, match in enumerate(matches):
        if causes := bad.get(match.id):
            answers = place > 0 and any(cause.get("role") == "user" for cause in causes)
            lines = [
                line for each in matches[place - answers : place + 1] for line in _lines(each.turn)
            ]
            why = [f"rated {gist(each)}" if "rating" in each else gist(each) for each in causes]
            found.append(BadTurn(match.id, match.turn.time, why, lines))
    return found


def _is_bad(record: dict[str, Any]) -> bool:
    if record.get("role") == "user" and record.get("signal") != "thanks":
        return bool(record.get("signal")) or record.get("dominant") == "angry"
    return record.get("rating") == "bad"


def _lines(turn: Turn) -> Iterator[Line]:
    calls = Counter(call.tool + _OUTCOMES[call.outcome] for call in turn.calls)
    done = [name if n == 1 else f"{name} ×{n}" for name, n in calls.items()]
    done += ["interrupted"] * turn.interrupted
    said = {"user": turn.user, "calls": ", ".join(done), "assistant": turn.reply}
    return (Line(role, text) for role, text in said.items() if text)


def print_bad_turns(turns: list[BadTurn]) -> None:
    if not turns:
        console.print("\nno turn of this session went badly")
    for turn in turns:
        at = f", {when(turn.time)}" if turn.time else ""
        console.print("\n" + plain(f"turn {turn.turn}{at}: {'; '.join(turn.why)}"), style="bold")
        table = Table.grid(padding=(0, 2))
        table.add_column(style="dim", min_width=len("assistant"))
        table.add_column(overflow="fold")
        for line in turn.lines:
            text = " ".join(line.text.split())
            table.add_row(
                line.role, plain(text[:_MOST_CHARACTERS] + "…" * (len(text) > _MOST_CHARACTERS))
            )
        console.print(table)
