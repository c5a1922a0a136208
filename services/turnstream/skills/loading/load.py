"""Answering a load, in a worker or on a host's own machine."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor

from turnstream.contract.errors import InvalidInput, NotFound
from turnstream.contract.skills import Load, LoadResult
from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.entries import Entry
from turnstream.skills.catalog.item import Item
from turnstream.skills.loading.lookup import find_resource
from turnstream.skills.loading.render import is_large, render_load, render_resource

ReadBlobs = Callable[[list[str]], Awaitable[list[bytes | None]]]

# Large items take turns on one thread, so they cannot use up the threads that other loads need.
_FOR_LARGE_ITEMS = ThreadPoolExecutor(1, "large-load")


async def load_item(
    item: Item,
    entry: Entry,
    asked: Load,
    read_blobs: ReadBlobs,
    *,
    brief: str | None = None,
    call_as: str | None = None,
) -> LoadResult:
    """`brief` is one that an LLM wrote. `call_as` says how a tool is called, if not by its key."""
    path = find_resource(item, asked.ref) if asked.ref else None
    content = await _read_file(item, entry, path, read_blobs) if path else b""

    def render() -> LoadResult:
        text = (
            render_resource(item, path, content)
            if path
            else render_load(
                item, section=asked.section, full=asked.full, brief=brief, call_as=call_as
            )
        )
        return LoadResult(text, estimate_tokens(text), item.key)

    executor = _FOR_LARGE_ITEMS if is_large(item) else None
    return await asyncio.get_running_loop().run_in_executor(executor, render)


async def _read_file(item: Item, entry: Entry, path: str, read_blobs: ReadBlobs) -> bytes:
    blob = entry.files[path]
    if blob is None:
        where = item.folder or "its folder"
        raise InvalidInput(f"{path} is not stored, as only text to 2 MiB is; see {where}")
    (content,) = await read_blobs([blob])
    if content is None:
        raise NotFound(f"Redis has lost {path}; sync the catalogue again")
    return content
