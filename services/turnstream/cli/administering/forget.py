"""Commands that remove what belongs to no session."""

from typing import Annotated

from cyclopts import App, Parameter

from turnstream.cli.common import Json, console, counted, plain, print_json
from turnstream.client import Client
from turnstream.contract.admin import ErasedAgent, ErasedUser
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.session import Erased

app = App(name="forget", help="Remove an agent's profile, or what the skill router has learned.")


@app.command
async def agent(agent_id: str, /, *, json: Json = False) -> None:
    """Remove an agent's profile, plans and history of use, for good. Its sessions stay."""
    async with Client() as client:
        print_erased(await client.erase_agent(agent_id), json)


def print_erased(erased: Erased | ErasedUser | ErasedAgent, json: bool) -> None:
    if json:
        print_json(erased)
        return
    sessions = f"{counted(erased.sessions, 'session')}: " if isinstance(erased, ErasedUser) else ""
    console.print(
        f"erased {sessions}{counted(erased.records, 'record')}, "
        f"{counted(erased.waiting_events, 'waiting event')} and "
        f"{counted(erased.dead_letters, 'dead letter')}"
    )


@app.command
async def learned(
    *,
    catalog: str = DEFAULT_CATALOG,
    everything: Annotated[bool, Parameter(name="--all", negative=())] = False,
    json: Json = False,
) -> None:
    """Remove the queries and corrections that a catalogue learned with no session, for good.

    Parameters
    ----------
    everything
        Also what sessions taught it, and its counts of use.
    """
    async with Client() as client:
        await client.forget_learned(catalog, sessionless_only=not everything)
    if json:
        print_json({"catalog": catalog, "all": everything})
    else:
        what = "all that it had learned" if everything else "what it had learned with no session"
        console.print(f"the catalogue {plain(catalog)} has forgotten {what}")
