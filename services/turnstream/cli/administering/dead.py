"""Commands on dead letters."""

from typing import Annotated

from cyclopts import App, Parameter

from turnstream.cli.common import Json, console, counted, print_json, print_table, when
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput

app = App(name="dead", help="List, retry and drop the events that could not be handled.")

All = Annotated[bool, Parameter(name="--all", negative=(), help="Every dead letter.")]


@app.command(name="list")
async def list_(*, json: Json = False) -> None:
    """Each dead letter, and why it is one. They are kept for seven days."""
    async with Client() as client:
        letters = await client.dead_letters()
    if json:
        print_json({"dead_letters": letters})
    elif letters:
        rows = ((each.id, when(each.time), each.session_id, each.reason) for each in letters)
        print_table(("id", "time", "session", "reason"), rows)
    else:
        console.print("no dead letters")


@app.command
async def retry(*ids: str, everything: All = False, json: Json = False) -> None:
    """Publish dead letters anew, behind what their sessions have published since."""
    async with Client() as client:
        _report("retried", await client.retry_dead(_chosen(ids, everything)), json)


@app.command
async def drop(*ids: str, everything: All = False, json: Json = False) -> None:
    """Delete dead letters, for good."""
    async with Client() as client:
        _report("dropped", await client.drop_dead(_chosen(ids, everything)), json)


def _chosen(ids: tuple[str, ...], everything: bool) -> tuple[str, ...] | None:
    if bool(ids) == everything:
        raise InvalidInput("give either ids from `turnstream dead list`, or --all")
    return ids or None


def _report(verb: str, count: int, json: bool) -> None:
    if json:
        print_json({verb: count})
    else:
        console.print(f"{verb} {counted(count, 'dead letter')}")
