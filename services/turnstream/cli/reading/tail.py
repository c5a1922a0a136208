"""Watching the feed."""

from typing import Annotated, Any

from cyclopts import Parameter

from turnstream.cli.common import Json, console, plain, when
from turnstream.client import Client
from turnstream.contract.codec import encode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.relay import shareable


async def tail(
    *,
    last: Annotated[int, Parameter(name=("--last", "-n"))] = 10,
    session: str | None = None,
    types: Annotated[tuple[str, ...], Parameter(name="--type", negative=())] = (),
    troubled: Annotated[bool, Parameter(negative=())] = False,
    json: Json = False,
) -> None:
    """Show every session's records as they are committed, until Ctrl-C.

    Parameters
    ----------
    last
        How many of the feed's latest records to go through first.
    session
        Only this session's.
    types
        Only records of this type, such as turn_scored. It may be repeated.
    troubled
        Only the records that make a session troubled.
    """
    async with Client() as client:
        known = [str(kind.__struct_config__.tag) for spec in client.specs for kind in spec.records]
        if unknown := [name for name in types if name not in known]:
            raise InvalidInput(f"{unknown[0]!r} is no record type; use {', '.join(sorted(known))}")
        async for record in client.tail(last):
            if (
                session in (None, record["session_id"])
                and (not types or record["type"] in types)
                and (not troubled or "trouble" in record)
            ):
                _show(shareable(record), json=json)


def _show(record: dict[str, Any], *, json: bool) -> None:
    if json:
        print(encode(record).decode(), flush=True)
        return
    cells = [when(record["time"]), record["session_id"] or "-", record["type"], _gist(record)]
    if trouble := record.get("trouble"):
        cells.append(f"TROUBLED {trouble['score']:.2f} ({', '.join(trouble['reasons'])})")
    line = "  ".join(plain(cell) for cell in cells if cell)
    console.print(line, style="red" if trouble else None, soft_wrap=True)


def _gist(record: dict[str, Any]) -> str:
    match record:
        case {"type": "turn_scored", "dominant": dominant, "scores": scores}:
            signal = f", {record['signal']}" if record.get("signal") else ""
            return f"{record.get('role', 'assistant')}: {dominant} {scores[dominant]:.2f}{signal}"
        case {"type": "intent_routed", "intent": intent, "confidence": confidence}:
            return f"{intent} {confidence:.2f}" if intent else "no intent"
        case {"type": "searched", "matches": matches}:
            return ", ".join(match[0] for match in matches[:3]) or "no match"
        case {"key": key}:
            return f"{key}, failed" if record.get("ok") is False else str(key)
    return ""
