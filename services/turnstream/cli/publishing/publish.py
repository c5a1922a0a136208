"""Publishing turns from a file, or from a host's transcripts."""

import asyncio
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from msgspec import Struct, structs

from turnstream.cli.common import Json, console, counted, errors, plain, print_json
from turnstream.client import Client
from turnstream.contract.codec import decode
from turnstream.contract.emotion import TurnStopped
from turnstream.contract.errors import InboxFull, InvalidInput, TooLarge, Unavailable
from turnstream.history.additions import is_old, read_recorded
from turnstream.history.conversation import Source
from turnstream.history.recorded import Fingerprints
from turnstream.inputs.files import decode_text, numbered_lines

_FULL_SECONDS = 60


class _Refusal(Struct):
    line: int
    message: str


class _Report(Struct):
    published: int = 0
    known: int = 0
    erased: int = 0
    refused: list[_Refusal] = []


async def publish(
    file: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    /,
    *,
    source: Annotated[Source | None, Parameter(name="--from")] = None,
    agent_id: str | None = None,
    catalog: str | None = None,
    restore_erased: Annotated[bool, Parameter(negative=())] = False,
    json: Json = False,
) -> None:
    """Publish turns, one JSON object a line: session_id, text, and optionally event_id, turn, role.

    A bad line is reported by its number, and the rest go through. Run again, it adds what is new.

    Parameters
    ----------
    file
        A JSON Lines file, or - for standard input. With --from, a file or a folder of them.
    source
        Read a host's transcripts instead, or conversations as {id, messages}, and show the report.
    agent_id
        With --from: the agent that the sessions belong to. By default, the host's name.
    catalog
        With --from: the catalogue that learns from the skills used. By default, the host's.
    restore_erased
        Also publish what occurred before its session or user was erased.
    """
    if source:
        from turnstream.cli.publishing.publish_past import publish_past

        await publish_past(source, file, agent_id, catalog, restore_erased, json)
        return
    if agent_id or catalog:
        raise InvalidInput("--agent-id and --catalog go with --from; a line may have an `agent_id`")
    if file is None:
        raise InvalidInput("name a file of turns, or use --from claude-code, codex or messages")
    async with Client() as client:
        report = await Lines(client, restore_erased).publish(file)
    if json:
        print_json(report)
    else:
        notes = [
            f"published {counted(report.published, 'turn')}",
            report.refused and f"refused {counted(len(report.refused), 'line')}",
            report.known and f"{report.known:,} had been published before",
            report.erased and f"{report.erased:,} stay erased unless you add --restore-erased",
        ]
        console.print(", ".join(str(note) for note in notes if note), soft_wrap=True)
    if report.refused:
        sys.exit(1)


class Lines:
    def __init__(self, client: Client, restore_erased: bool) -> None:
        self._client, self._restore_erased = client, restore_erased
        self._report = _Report()
        self._copies: Counter[str] = Counter()
        # By session: the ids of the events that it held when this run came to it.
        self._held: dict[str, set[str | None]] = {}

    async def publish(self, file: Path) -> _Report:
        for number, line in numbered_lines(file):
            try:
                await self._publish(await self._identified(decode(decode_text(line), TurnStopped)))
            except (InvalidInput, TooLarge) as error:
                self._report.refused.append(_Refusal(number, error.message))
                errors.print(plain(f"line {number}: {error.message}"))
            except (Unavailable, InboxFull) as error:
                raise Unavailable(f"stopped at line {number}: {error.message}") from None
        return self._report

    async def _identified(self, turn: TurnStopped) -> TurnStopped:
        """A line is known by what it says, and by how often the file has said that before."""
        event_id = turn.event_id
        if event_id is None:
            fingerprint = Fingerprints(await self._client.log.shared.secret(), turn.session_id)
            said = fingerprint(turn.role, turn.text, turn.turn, turn.occurred, turn.calls)
            self._copies[said] += 1
            event_id = f"{said[1:]}-{self._copies[said]}"
        return structs.replace(turn, event_id=event_id, past=turn.past or is_old(turn.occurred))

    async def _publish(self, turn: TurnStopped) -> None:
        log, session_id = self._client.log, turn.session_id
        if session_id not in self._held:
            self._held[session_id] = (await read_recorded(log, session_id)).event_ids
        if turn.event_id in self._held[session_id]:
            self._report.known += 1
        elif not self._restore_erased and (await log.erasures.of(session_id, turn.user_id)).covers(
            turn
        ):
            self._report.erased += 1
        else:
            await _publish_patiently(self._client, turn)
            self._report.published += 1


async def _publish_patiently(client: Client, turn: TurnStopped) -> None:
    """A long file may well outrun the workers."""
    for _ in range(_FULL_SECONDS):
        with suppress(InboxFull):
            await client.publish(turn)
            return
        await asyncio.sleep(1)
    await client.publish(turn)
