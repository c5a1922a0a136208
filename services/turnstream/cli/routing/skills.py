"""Searching and loading from the command line. Both print what a model would read."""

from typing import Annotated

from cyclopts import Parameter

from turnstream.cli.common import Json, errors, plain, print_json
from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG
from turnstream.contract.errors import InvalidInput
from turnstream.contract.skills import Scope

_Session = Annotated[str | None, Parameter(alias="--session")]


async def search(
    *query: str,
    catalog: str = DEFAULT_CATALOG,
    scope: Scope = "all",
    names_only: bool = False,
    session_id: _Session = None,
    agent_id: str | None = None,
    json: Json = False,
) -> None:
    """Find the skills and MCP tools that fit a query.

    Parameters
    ----------
    query
        What needs doing, in any language, or an item's name.
    session_id
        Record the search in this session, so that a load in it teaches the ranker.
    agent_id
        Rank with this agent's warm set and group.
    """
    async with Client() as client:
        result = await client.search(
            " ".join(query),
            session_id=session_id,
            agent_id=agent_id,
            catalog=catalog,
            scope=scope,
            names_only=names_only,
        )
    print_json(result) if json else _print_text(result.text)
    if not (result.indexed or json):
        errors.print("check --catalog, or fill it with `turnstream catalog sync PATH`")


async def load(
    name: str,
    /,
    *,
    catalog: str = DEFAULT_CATALOG,
    server: str | None = None,
    section: str | None = None,
    full: bool = False,
    ref: str | None = None,
    session_id: _Session = None,
    agent_id: str | None = None,
    search_id: str | None = None,
    json: Json = False,
) -> None:
    """Read a skill's brief, or an MCP tool's arguments.

    Parameters
    ----------
    server
        Which server's tool, if several have that name.
    section
        One heading's text, with its subsections.
    full
        The whole skill.
    ref
        A text file in the skill's folder.
    search_id
        The search that led to this load.
    """
    if sum(map(bool, (full, section, ref))) > 1:
        raise InvalidInput("give only one of --full, --section and --ref")
    async with Client() as client:
        result = await client.load(
            name,
            session_id=session_id,
            agent_id=agent_id,
            catalog=catalog,
            server=server,
            search_id=search_id,
            section=section,
            full=full,
            ref=ref,
        )
    print_json(result) if json else _print_text(result.text)


def _print_text(text: str) -> None:
    """Never wrapped, so that commands can be copied."""
    for line in text.replace("\r\n", "\n").split("\n"):
        print(*map(plain, line.split("\t")), sep="\t")
