"""Publishing turns from a file, or from a host's transcripts."""

import asyncio
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter
from msgspec import Struct

from turnstream.cli.common import Json, console, counted, errors, print_json
from turnstream.client import Client
from turnstream.contract.codec import decode, encode
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InboxFull, InvalidInput, TooLarge, Unavailable
from turnstream.inputs.files import decode_text, numbered_lines
from turnstream.message.text import fold_text

_FULL_SECONDS = 60


class _Refusal(Struct):
    line: int
    message: str


class _Report(Struct):
    published: int = 0
    refused: list[_Refusal] = []


async def publish(
    file: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    host: Annotated[Literal["claude-code", "codex"] | None, Parameter(name="--from")] = None,
    agent_id: str | None = None,
    catalog: str | None = None,
    json: Json = False,
) -> None:
    """Publish turns, one JSON object a line: session_id, text, and optionally event_id, turn, role.

    A bad line is reported by its number, and the rest go through.

    Parameters
    ----------
    file
        A JSON Lines file, or - for standard input. With --from, a transcript or a folder of them.
    host
        Read this host's own transcripts instead, add what is new in them, and show the report.
    agent_id
        With --from: the agent that the sessions belong to. By default, the host's name.
    catalog
        With --from: the catalogue that learns from the skills used. By default, the host's.
    """
    if host:
        from turnstream.cli.publishing.publish_past import publish_past

        await publish_past(host, file, agent_id or host, catalog, json)
        return
    if agent_id or catalog:
        raise InvalidInput("--agent-id and --catalog go with --from; a line may have an `agent_id`")
    if file is None:
        raise InvalidInput(
            "name a file of turns, or a host with --from claude-code or --from codex"
        )
    report = _Report()
    async with Client() as client:
        for number, line in numbered_lines(file):
            try:
                await _publish_patiently(client, _turn_in(line))
                report.published += 1
            except (InvalidInput, TooLarge) as error:
                report.refused.append(_Refusal(number, error.message))
                errors.print(f"line {number}: {error.message}")
            except (Unavailable, InboxFull) as error:
                raise Unavailable(f"stopped at line {number}: {error.message}") from None
    if json:
        print_json(report)
    else:
        refused = f", refused {counted(len(report.refused), 'line')}" if report.refused else ""
        console.print(f"published {counted(report.published, 'turn')}{refused}")
    if report.refused:
        sys.exit(1)


def _turn_in(line: bytes) -> TurnStopped:
    """Spreadsheets and data frames save a role as "User", and turn 2 as 2.0."""
    fields = decode(decode_text(line), dict[str, Any])
    if isinstance(role := fields.get("role"), str):
        fields["role"] = fold_text(role).strip()
    if isinstance(turn := fields.get("turn"), float) and turn.is_integer():
        fields["turn"] = int(turn)
    return decode(encode(fields), TurnStopped)


async def _publish_patiently(client: Client, turn: TurnStopped) -> None:
    """A long file may well outrun the workers."""
    for _ in range(_FULL_SECONDS):
        with suppress(InboxFull):
            await client.publish(turn)
            return
        await asyncio.sleep(1)
    await client.publish(turn)
