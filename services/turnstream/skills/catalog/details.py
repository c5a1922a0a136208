"""One item as its author wants to see it."""

import asyncio

from msgspec import json

from turnstream.contract.catalog import ItemDetail
from turnstream.contract.errors import NotFound
from turnstream.contract.skills import Load
from turnstream.log import Log
from turnstream.skills.catalog.entries import breakage, merge
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.pages import read_funnels
from turnstream.skills.catalog.storage import Storage
from turnstream.skills.loading import find_item, load_item
from turnstream.skills.loading.written_brief import brief_name


async def open_item(log: Log, catalog: str, name: str, brief_model: str | None) -> ItemDetail:
    """`brief_model` is the LLM whose briefs the workers serve, if there is one."""
    storage = Storage(log)
    sources = (await storage.existing(catalog)).sources
    entries = (await asyncio.to_thread(merge, sources)).entries
    if name not in entries:
        name = (await asyncio.to_thread(find_item, {key: Item(key) for key in entries}, name)).key
    entry = entries[name]
    content, written = await storage.get([entry.content, brief_name(brief_model or "", entry)])
    if content is None:
        raise NotFound("Redis has lost this item; sync the catalogue again")
    item = entry.item(content)
    brief = written.decode() if written else None
    loaded = await load_item(item, entry, Load(name=name), storage.get, brief=brief)
    return ItemDetail(
        key=entry.key,
        name=item.name,
        kind=item.kind,
        server=item.server,
        description=item.description,
        trigger=item.trigger,
        origin=entry.origin,
        source=next(source.name for source in sources if entry in source.entries),
        folder=item.folder,
        brief=loaded.text,
        files=item.resources,
        arguments=json.decode(item.body or "{}") if item.kind == "mcp" else None,
        read_only=item.read_only,
        destructive=item.destructive,
        warning=entry.warning,
        broken=breakage(entry, sources),
        funnel=(await read_funnels(log, catalog, [name]))[name],
    )
