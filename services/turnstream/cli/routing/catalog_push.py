"""Syncing through a gateway, for a machine with no access to Redis."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import structs

from turnstream.client import Client
from turnstream.contract.catalog import SyncReport
from turnstream.contract.errors import InvalidInput
from turnstream.settings import Settings
from turnstream.skills.catalog.sources import read_path
from turnstream.skills.catalog.sources.pushes import push_of
from turnstream.skills.catalog.sources.reading import OnItem
from turnstream.skills.catalog.sync import distinct_paths, failed_sources


async def push_paths(
    settings: Settings, url: str, catalog: str, paths: Sequence[Path], on_item: OnItem
) -> SyncReport:
    if not url.lower().startswith(("http://", "https://")):
        raise InvalidInput("--push takes a gateway's URL, such as http://127.0.0.1:8400")
    async with Client(url, settings=settings) as gateway:
        readings = [
            await read_path(path, on_item=on_item, server_timeout=settings.mcp_server_timeout)
            for path in distinct_paths(paths).values()
        ]
        reports = [await gateway.push_catalog(push_of(reading, catalog)) for reading in readings]
    return structs.replace(
        reports[-1],
        added=sum(report.added for report in reports),
        changed=sum(report.changed for report in reports),
        removed=sum(report.removed for report in reports),
        failed_sources=failed_sources(readings),
    )
