"""Syncing through a gateway, for a machine with no access to Redis."""

from collections.abc import Sequence
from pathlib import Path

import httpx2
from msgspec import structs

from turnstream.contract.catalog import Push, SyncReport
from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import ErrorReply, InvalidInput, Unavailable, error_from
from turnstream.settings import Settings
from turnstream.skills.catalog.sources import read_path
from turnstream.skills.catalog.sources.pushes import push_of
from turnstream.skills.catalog.sources.reading import OnItem
from turnstream.skills.catalog.sync import distinct_paths

_TIMEOUT = httpx2.Timeout(120, connect=10)


async def push_paths(
    settings: Settings, url: str, catalog: str, paths: Sequence[Path], on_item: OnItem
) -> SyncReport:
    readings = [
        await read_path(path, on_item=on_item, server_timeout=settings.mcp_server_timeout)
        for path in distinct_paths(paths).values()
    ]
    reports = [await _send(settings, url, push_of(reading, catalog)) for reading in readings]
    return structs.replace(
        reports[-1],
        added=sum(report.added for report in reports),
        changed=sum(report.changed for report in reports),
        removed=sum(report.removed for report in reports),
    )


async def _send(settings: Settings, url: str, push: Push) -> SyncReport:
    headers = {"Content-Type": "application/json"}
    if settings.token:
        headers["Authorization"] = f"Bearer {settings.token}"
    try:
        async with httpx2.AsyncClient(base_url=url, timeout=_TIMEOUT) as http:
            response = await http.post("/v1/catalog", content=encode(push), headers=headers)
    except (httpx2.InvalidURL, httpx2.UnsupportedProtocol):
        raise InvalidInput("--push takes a gateway's URL, such as http://127.0.0.1:8400") from None
    except httpx2.HTTPError:
        raise Unavailable("the gateway that --push names did not answer; check its URL") from None
    status = response.status_code
    try:
        if response.is_success:
            return decode(response.content, SyncReport)
        problem = decode(response.content, ErrorReply).error
    except InvalidInput:
        raise InvalidInput(f"what --push names is no turnstream gateway (HTTP {status})") from None
    raise error_from(problem, status)
