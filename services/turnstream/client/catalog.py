"""Filling catalogues, and looking into them."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from os import PathLike
from pathlib import Path

from msgspec import structs

from turnstream.client.corrections import CorrectionsClient
from turnstream.client.routes import SLOW_SECONDS, route
from turnstream.contract.catalog import (
    DEFAULT_CATALOG,
    CatalogCheck,
    CatalogNames,
    CatalogPage,
    Confusions,
    ItemDetail,
    PairKind,
    Push,
    SyncReport,
)
from turnstream.contract.errors import InboxFull, NoAnswer, Unavailable
from turnstream.contract.limits import MAX_PUSH_BYTES
from turnstream.contract.skills import Alike, FetchAlike
from turnstream.skills.catalog import sync
from turnstream.skills.catalog.savings import with_savings
from turnstream.skills.catalog.sources.reading import OnItem
from turnstream.skills.catalog.storage import Storage
from turnstream.skills.catalog.view import View, page_of
from turnstream.skills.state.counters import saved_table

AnyPath = str | PathLike[str]

_MOST_PAIRS, _PAIRS_OF_AN_ITEM = 1000, 5
_MOST_CORRECTIONS = 10_000
_LIKENESS_MS = 3000


class CatalogClient(CorrectionsClient):
    async def sync_catalog(
        self,
        paths: AnyPath | Iterable[AnyPath],
        *,
        catalog: str = DEFAULT_CATALOG,
        on_item: OnItem | None = None,
    ) -> SyncReport:
        """Replace what these paths gave before. The next search sees the result.

        `on_item` is called for each item that is read, possibly from another thread.
        """
        timeout = self.settings.mcp_server_timeout
        return await sync.sync_paths(Storage(self.log), catalog, paths_in(paths), on_item, timeout)

    @route("POST /v1/catalog", seconds=SLOW_SECONDS, max_bytes=MAX_PUSH_BYTES)
    async def push_catalog(self, push: Push) -> SyncReport:
        """Replace what `push.source` gave before."""
        return await sync.sync_push(Storage(self.log), await asyncio.to_thread(with_savings, push))

    @route("DELETE /v1/catalog")
    async def remove_catalog(self, catalog: str, *, source: str | None = None) -> SyncReport:
        """Remove one source, or else the whole catalogue. The latter takes what it learned."""
        if source is None:
            await Storage(self.log).existing(catalog)
            # First, so that a removal that is interrupted can be made again.
            await self.forget_learned(catalog)
        return await sync.remove(Storage(self.log), catalog, source)

    @route("GET /v1/catalogs")
    async def catalogs(self) -> CatalogNames:
        """The names of the catalogues."""
        return CatalogNames(tuple(sorted(await Storage(self.log).versions())))

    @route("GET /v1/catalog")
    async def catalog_items(
        self,
        catalog: str = DEFAULT_CATALOG,
        *,
        containing: str = "",
        offset: int = 0,
        limit: int = 100,
        sort: str = "used",
        only: str | None = None,
    ) -> CatalogPage:
        """Items that have each word of `containing` in their name or description.

        `sort` is used, name, matches, loads or failures. `only` is never_found, never_loaded or
        failing.
        """
        view = await View.of(self.log, catalog)
        return await view.page(containing, offset, limit, sort, only)

    @route("GET /v1/catalog/item")
    async def catalog_item(self, key: str, *, catalog: str = DEFAULT_CATALOG) -> ItemDetail:
        """Open one item. This does not count as a load."""
        model = self.settings.llm_model if self.settings.llm_briefs else None
        item = await (await View.of(self.log, catalog)).item(key, model)
        confused = await self.catalog_confusions(catalog, key=item.key, limit=_PAIRS_OF_AN_ITEM)
        return structs.replace(item, confusions=confused.pairs)

    @route("GET /v1/catalog/confusions")
    async def catalog_confusions(
        self,
        catalog: str = DEFAULT_CATALOG,
        *,
        key: str | None = None,
        kind: PairKind | None = None,
        offset: int = 0,
        limit: int = 50,
    ) -> Confusions:
        """The items that are taken for each other, or for `key`, the worst pairs first."""
        view = await View.of(self.log, catalog)
        alike = Alike(())
        # Only a worker knows likeness. What people and models did is worth showing without it.
        with suppress(NoAnswer, Unavailable, InboxFull):
            asked = FetchAlike(catalog=catalog, name=key, timeout_ms=_LIKENESS_MS)
            alike = (await self.request(asked)).reply_as(Alike)
        taught = (await self.corrections(catalog=catalog, limit=_MOST_CORRECTIONS)).corrections
        pairs = [
            pair
            for pair in await view.confusions(alike, taught)
            if key in (None, pair.key, pair.other) and kind in (None, view.kind_of(pair))
        ]
        offset, shown = page_of(pairs, offset, limit, _MOST_PAIRS)
        uncompared = max(len(view.entries) - alike.compared, 0)
        return Confusions(tuple(shown), len(pairs), uncompared, offset)

    @route("GET /v1/catalog/check")
    async def check_catalog(self, catalog: str = DEFAULT_CATALOG) -> CatalogCheck:
        """Why each file was skipped or shadowed, and the prompt tokens that routing saves."""
        sources = (await Storage(self.log).existing(catalog)).sources
        checked = await asyncio.to_thread(sync.check, catalog, sources)
        saved = await self.log.counters.read(saved_table(catalog))
        return structs.replace(
            checked, routed_prompts=saved[b"prompts"], tokens_saved=saved[b"tokens"]
        )


def paths_in(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
