"""Commands on catalogues."""

import asyncio
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from turnstream.cli.common import Json, console, counted, plain, print_json
from turnstream.cli.routing.catalog_output import (
    Progress,
    print_check,
    print_item,
    print_page,
    print_report,
)
from turnstream.client import Client
from turnstream.contract.catalog import DEFAULT_CATALOG, Mode
from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.limits import MAX_CATALOG_ITEMS
from turnstream.settings import load_settings
from turnstream.skills.catalog.sources import read_path, source_name
from turnstream.skills.catalog.sources.watching import follow
from turnstream.skills.catalog.sync import check as check_sources

app = App(name="catalog", help="Sync, list, check and remove catalogues of skills and tools.")

_ROWS_SHOWN = 100


@app.command
async def sync(
    *paths: Path,
    catalog: str = DEFAULT_CATALOG,
    watch: Annotated[bool, Parameter(negative=())] = False,
    push: str | None = None,
    json: Json = False,
) -> None:
    """Replace what these paths gave before. Other sources stay.

    Parameters
    ----------
    paths
        Folders of skills, saved tools/list results or MCP configurations. The earlier wins a name.
    watch
        Keep running, and sync again after each change.
    push
        A gateway's URL. The paths are read here and sent to it, so no Redis is needed.
    """
    if push and not push.lower().startswith(("http://", "https://")):
        raise InvalidInput("--push takes a gateway's URL, such as http://127.0.0.1:8400")
    async with Client(push) as client:
        if watch:
            await sync_and_watch(client, paths, catalog=catalog, json=json)
        with Progress() as progress:
            report = await client.sync_catalog(paths, catalog=catalog, on_item=progress.count)
    print_json(report) if json else print_report(report)
    if report.failed_sources:
        sys.exit(1)


async def sync_and_watch(
    client: Client,
    paths: Sequence[Path],
    *,
    catalog: str = DEFAULT_CATALOG,
    json: bool = False,
    synced: asyncio.Event | None = None,
) -> None:
    """Runs until cancelled. `synced` is set after the first sync."""
    with Progress() as progress:
        once = partial(client.sync_catalog, catalog=catalog, on_item=progress.count)
        async for report in follow(paths, once):
            progress.stop()
            print_json(report) if json else print_report(report)
            sys.stdout.flush()
            if synced:
                synced.set()


@app.command(name="list")
async def list_(
    *,
    catalog: str = DEFAULT_CATALOG,
    containing: str = "",
    sort: str = "used",
    only: str | None = None,
    limit: int | None = None,
    json: Json = False,
) -> None:
    """A catalogue's items, the most used first, and the names of the other catalogues.

    Parameters
    ----------
    containing
        Only items with this in their name or description.
    sort
        used, name, matches, loads or failures.
    only
        never_found, never_loaded or failing.
    limit
        How many to show: 100 on a terminal, and otherwise all.
    """
    if limit is None:
        limit = _ROWS_SHOWN if console.is_terminal and not json else MAX_CATALOG_ITEMS
    async with Client() as client:
        page = await client.catalog_items(
            catalog, containing=containing, limit=limit, sort=sort, only=only
        )
        names = (await client.catalogs()).catalogs
    print_json(page) if json else print_page(page, bool(containing or only), names)


@app.command
async def show(name: str, /, *, catalog: str = DEFAULT_CATALOG, json: Json = False) -> None:
    """One item: its source, its use, what it is taken for, and what a load gives a model."""
    async with Client() as client:
        item = await client.catalog_item(name, catalog=catalog)
    print_json(item) if json else print_item(item)


@app.command
async def check(*paths: Path, catalog: str = DEFAULT_CATALOG, json: Json = False) -> None:
    """Why each file was skipped or shadowed, and the prompt tokens saved.

    Parameters
    ----------
    paths
        Read these as a sync would, and store nothing. Without them, check what was synced.
    """
    if paths:
        timeout = load_settings().mcp_server_timeout
        readings = [await read_path(path, server_timeout=timeout) for path in paths]
        checked = check_sources(catalog, [reading.source() for reading in readings])
    else:
        async with Client() as client:
            checked = await client.check_catalog(catalog)
    print_json(checked) if json else print_check(checked)


@app.command
async def remove(
    name: str | None = None, /, *, catalog: str | None = None, json: Json = False
) -> None:
    """Remove one source of a catalogue, or a whole catalogue with what it learned.

    Parameters
    ----------
    name
        A path that was synced, a push's source, or else a catalogue.
    catalog
        The catalogue that has the source; with no source, the catalogue to remove.
    """
    async with Client() as client:
        within, source = await _target(client, name, catalog)
        report = await client.remove_catalog(within, source=source)
    if json:
        print_json(report)
    elif source:
        print_report(report)
    else:
        console.print(plain(f"removed the catalogue {within}: {counted(report.removed, 'item')}"))


async def _target(client: Client, name: str | None, catalog: str | None) -> tuple[str, str | None]:
    if name is None and catalog:
        return catalog, None
    if name:
        within = catalog or DEFAULT_CATALOG
        sources = (await client.check_catalog(within)).sources
        for source in (name, source_name(Path(name))):
            if source in sources:
                return within, source
        if catalog is None and name in (await client.catalogs()).catalogs:
            return name, None
    raise NotFound("name a source that `catalog check` lists, or a catalogue that `list` does")


@app.command
async def mode(mode: Mode | None = None, /, *, json: Json = False) -> None:
    """Show or set whether hosts are routed, or left to their own skills (native)."""
    async with Client() as client:
        routing = await (client.set_routing(mode) if mode else client.routing())
    print_json(routing) if json else console.print(routing.mode)
