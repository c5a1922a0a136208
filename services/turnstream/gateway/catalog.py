"""Routes that fill catalogues and look into them."""

import asyncio

from litestar import delete, get, post

from turnstream.client import Client
from turnstream.contract.catalog import (
    DEFAULT_CATALOG,
    CatalogCheck,
    CatalogNames,
    CatalogPage,
    Confusions,
    ItemDetail,
    Push,
    SyncReport,
)
from turnstream.contract.limits import MIB
from turnstream.hosts.savings import with_savings

MAX_PUSH_BYTES = 128 * MIB


@get("/v1/catalogs")
async def catalogs(client: Client) -> CatalogNames:
    """The names of the catalogues."""
    return await client.catalogs()


@get("/v1/catalog")
async def catalog_items(
    client: Client,
    catalog: str = DEFAULT_CATALOG,
    containing: str = "",
    offset: int = 0,
    limit: int = 100,
    sort: str = "used",
    only: str | None = None,
) -> CatalogPage:
    """A catalogue's items with their funnels.

    `sort` is used, name, matches, loads or failures. `only` is never_found, never_loaded or
    failing.
    """
    return await client.catalog_items(
        catalog, containing=containing, offset=offset, limit=limit, sort=sort, only=only
    )


@get("/v1/catalog/item")
async def catalog_item(client: Client, key: str, catalog: str = DEFAULT_CATALOG) -> ItemDetail:
    """Open one item. This does not count as a load."""
    return await client.catalog_item(key, catalog=catalog)


@get("/v1/catalog/confusions")
async def catalog_confusions(
    client: Client, catalog: str = DEFAULT_CATALOG, key: str | None = None, limit: int = 50
) -> Confusions:
    """The items that are taken for each other, the worst pairs first."""
    return await client.catalog_confusions(catalog, key=key, limit=limit)


@get("/v1/catalog/check")
async def check_catalog(client: Client, catalog: str = DEFAULT_CATALOG) -> CatalogCheck:
    """All that was left out, broken files first, and the prompt tokens saved."""
    return await client.check_catalog(catalog)


@post("/v1/catalog", status_code=200, request_max_body_size=MAX_PUSH_BYTES)
async def push_catalog(client: Client, data: Push) -> SyncReport:
    """Replace what one source offers in a catalogue."""
    return await client.push_catalog(await asyncio.to_thread(with_savings, data))


@delete("/v1/catalog", status_code=200)
async def remove_catalog(client: Client, catalog: str, source: str | None = None) -> SyncReport:
    """Remove one source, or else the whole catalogue with what it learned."""
    return await client.remove_catalog(catalog, source=source)


ROUTES = [
    catalogs,
    catalog_items,
    catalog_item,
    catalog_confusions,
    check_catalog,
    push_catalog,
    remove_catalog,
]
