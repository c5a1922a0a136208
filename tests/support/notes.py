"""A fourth service, the smallest possible, for testing the log without a model.

`python -m tests.support.notes` runs it as a replica.
"""

import asyncio
import os
import signal
import zlib

from msgspec import Struct

from turnstream import Client
from turnstream.cli.running.logs import configure_logs
from turnstream.cli.running.serve import run_replica, run_until_signal
from turnstream.contract.errors import NotFound
from turnstream.contract.log import Event, Record, Request, Stream
from turnstream.log.service import Count, Fold, Outcome, Service, Spec
from turnstream.log.worker.replica import Worker


class Note(Event, frozen=True, kw_only=True, tag="note"):
    number: int = 0
    do: str = ""
    text: str = ""


class Question(Request, frozen=True, kw_only=True, tag="question"):
    number: int = 0
    do: str = ""


class Noted(Record, frozen=True, kw_only=True, tag="noted"):
    number: int
    before: int
    """How many notes the worker had folded, which shows a stale state."""


class Notes(Struct, frozen=True):
    count: int = 0
    digest: int = 0


def fold(notes, noted):
    return Notes(notes.count + 1, zlib.crc32(str(noted.number).encode(), notes.digest))


SPEC = Spec(
    name="notes",
    inbox="turns",
    known_everywhere=True,
    events=(Note, Question),
    records=(Noted,),
    session=Fold(1, Notes(), fold),
    counts=lambda noted: [Count("notes", b"\xff\x00all"), Count("notes", "sum", noted.number)],
)


class NotesService(Service):
    spec = SPEC

    def __init__(self, settings=None, log=None):
        self.handled = []
        self.gate = asyncio.Event()

    async def handle(self, event, state, moment):
        self.handled.append(event.number)
        match event.do:
            case "wait":
                await self.gate.wait()
            case "linger":
                print("lingering", flush=True)
                await asyncio.sleep(1)
            case "fail":
                raise ValueError(f"cannot handle {event}")
            case "refuse":
                raise NotFound("there is no such thing", code="no_thing")
            case "die":
                os.kill(os.getpid(), signal.SIGKILL)
        return Outcome([Noted(number=event.number, before=state.count)])


async def note(client, session_id, number, **fields):
    event = Note(session_id=session_id, number=number, **fields)
    return await client.log.publisher.publish("turns", event)


async def noted(client, session_id):
    """The session's numbers, having checked that each was handled on the right state."""
    page = await client.log.streams.page(Stream("session", session_id), limit=1000)
    assert [record["before"] for record in page.records] == list(range(len(page.records)))
    return [record["number"] for record in page.records]


async def drained(client):
    return not (await client.status()).backlog["turns"]


if __name__ == "__main__":
    configure_logs("notes", "info")
    own = Client()
    run_until_signal(
        lambda stop: run_replica(Worker(NotesService(), own.settings, own.log), own, stop)
    )
