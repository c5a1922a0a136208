"""Filling catalogues, and looking into them."""

from collections.abc import AsyncIterator, Iterable
from os import PathLike
from pathlib import Path

from turnstream.client.base import BaseClient
from turnstream.contract.catalog import (
    DEFAULT_CATALOG,
    CatalogCheck,
    CatalogNames,
    CatalogPage,
    Push,
    SyncReport,
)
from turnstream.skills.catalog import reports, sync
from turnstream.skills.catalog.sources.reading import OnItem
from turnstream.skills.catalog.sources.watching import follow
from turnstream.skills.catalog.storage import Storage

AnyPath = str | PathLike[str]


class CatalogClient(BaseClient):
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
        return await sync.sync_paths(Storage(self.log), catalog, _paths(paths), on_item, timeout)

    def watch_catalog(
        self,
        paths: AnyPath | Iterable[AnyPath],
        *,
        catalog: str = DEFAULT_CATALOG,
        on_item: OnItem | None = None,
    ) -> AsyncIterator[SyncReport]:
        """Sync now, and again after each change. Only the first sync can raise."""
        return follow(
            _paths(paths), lambda some: self.sync_catalog(some, catalog=catalog, on_item=on_item)
        )

    async def push_catalog(self, push: Push) -> SyncReport:
        """Replace what `push.source` gave before."""
        return await sync.sync_push(Storage(self.log), push)

    async def remove_catalog(self, catalog: str, *, source: str | None = None) -> SyncReport:
        """Remove one source, or else the whole catalogue. Counts of use stay with the sessions."""
        return await sync.remove(Storage(self.log), catalog, source)

    async def catalogs(self) -> CatalogNames:
        return CatalogNames(tuple(sorted(await Storage(self.log).versions())))

    async def catalog_items(
        self,
        catalog: str = DEFAULT_CATALOG,
        *,
        containing: str = "",
        offset: int = 0,
        limit: int = 100,
    ) -> CatalogPage:
        """Items whose name contains `containing`, the most used first, with their funnels."""
        return await reports.page(self.log, catalog, containing, offset, limit)

    async def check_catalog(self, catalog: str = DEFAULT_CATALOG) -> CatalogCheck:
        """Why each file was skipped or shadowed, and the prompt tokens that routing saves."""
        return reports.check(catalog, (await Storage(self.log).existing(catalog)).sources)


def _paths(paths: AnyPath | Iterable[AnyPath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | PathLike) else [Path(path) for path in paths]
