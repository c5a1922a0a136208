"""The skills and tools on a host's machine: pushed to the pipeline, and searched without it."""

import json
from collections.abc import Mapping
from functools import cached_property

from msgspec import structs

from turnstream.contract.catalog import PushedSkill, Tool
from turnstream.contract.skills import Capability, Load, LoadResult, Search
from turnstream.message.text import estimate_tokens
from turnstream.skills.catalog.entries import entry_for
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.sources.paths import LocalCatalog
from turnstream.skills.catalog.sources.pushes import pushed_skill
from turnstream.skills.catalog.sources.tools import tool_item
from turnstream.skills.loading import find_item, load_item
from turnstream.skills.ranking import Index, Options, render_search, search, summary
from turnstream.skills.suggestions import render_suggestions


class LocalSources:
    def __init__(
        self,
        skills: LocalCatalog,
        tools: Mapping[str, tuple[Tool, ...]],
        options: Options,
        instructions: Mapping[str, str] | None = None,
    ) -> None:
        """`instructions` holds what each server says about using its tools."""
        self._skills = skills
        self._options = options
        self._instructions = instructions or {}
        self.tools = dict(tools)
        offered = (tool_item(tool, server) for server in tools for tool in tools[server])
        self.items = {key: item for key, item in skills.items.items() if item.kind == "skill"}
        self.items |= {item.key: item for item in offered}

    @cached_property
    def _index(self) -> Index:
        return Index(list(self.items.values()))

    def pushed_skills(self) -> tuple[PushedSkill, ...]:
        entries = (entry for entry in self._skills.entries.values() if entry.kind == "skill")
        return tuple(pushed_skill(entry, self._skills.blobs) for entry in entries)

    def search(self, asked: Search) -> str:
        ranking = search(self._index, asked.query, None, options=self._options, scope=asked.scope)
        return render_search(ranking, self.items, names_only=asked.names_only)

    def suggestions(self, text: str) -> str:
        """What clearly fits a user's message, as text for the model, or nothing."""
        hits = search(self._index, text, None, options=self._options).hits
        return render_suggestions([_capability(self.items[hit.key]) for hit in hits if hit.fits])

    async def load(self, asked: Load) -> LoadResult:
        """A tool comes with how to call it through the bridge, and its server's instructions."""
        item = find_item(self.items, asked.name, asked.server)
        if item.server is None:
            entry = self._skills.entries[item.key]
            return await load_item(item, entry, asked, self._skills.read_blobs)
        server, name = (json.dumps(word, ensure_ascii=False) for word in (item.server, item.name))
        how = f"capability_call(server={server}, name={name}, arguments={{...}})"
        entry, _ = entry_for(item, item.server)
        loaded = await load_item(item, entry, asked, self._skills.read_blobs, call_as=how)
        if said := self._instructions.get(item.server):
            text = f"{loaded.text}\n\nInstructions of its server:\n{said}"
            return structs.replace(loaded, text=text, tokens=estimate_tokens(text))
        return loaded


def _capability(item: Item) -> Capability:
    about = summary(item)
    return Capability(
        name=item.name, kind=item.kind, server=item.server, key=item.key, summary=about, warm=False
    )
