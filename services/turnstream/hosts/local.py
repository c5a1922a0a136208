"""The skills and tools on a host's machine: pushed to the pipeline, and searched without it."""

from collections.abc import Mapping
from functools import cached_property

from turnstream.contract.catalog import PushedSkill, Tool
from turnstream.contract.errors import NotFound
from turnstream.contract.skills import Load, LoadResult, Search
from turnstream.skills.catalog.sources.paths import LocalCatalog
from turnstream.skills.catalog.sources.tools import tool_item
from turnstream.skills.loading import find_item, find_resource, render_load, render_resource
from turnstream.skills.ranking import Index, Options, render_search, search
from turnstream.text import estimate_tokens


class LocalSources:
    def __init__(
        self, skills: LocalCatalog, tools: Mapping[str, tuple[Tool, ...]], options: Options
    ) -> None:
        self._skills = skills
        self._options = options
        self.tools = dict(tools)
        offered = (tool_item(tool, server) for server in tools for tool in tools[server])
        self.items = {key: item for key, item in skills.items.items() if item.kind == "skill"}
        self.items |= {item.key: item for item in offered}

    @cached_property
    def _index(self) -> Index:
        return Index(list(self.items.values()))

    def pushed_skills(self) -> tuple[PushedSkill, ...]:
        return tuple(
            PushedSkill(
                item.name,
                item.description,
                item.trigger,
                item.body,
                item.folder,
                {path: self._file_text(item.key, path) for path in item.resources},
            )
            for item in self.items.values()
            if item.kind == "skill"
        )

    def search(self, asked: Search) -> str:
        ranking = search(self._index, asked.query, None, options=self._options, scope=asked.scope)
        return render_search(ranking, self.items, names_only=asked.names_only)

    def load(self, asked: Load) -> LoadResult:
        item = find_item(self.items, asked.name, asked.server)
        if asked.ref:
            path = find_resource(item, asked.ref)
            if (content := self._file(item.key, path)) is None:
                raise NotFound(f"{path} is not text; open it in {item.folder}")
            text = render_resource(item, path, content)
        else:
            text = render_load(item, section=asked.section, full=asked.full)
        return LoadResult(text, estimate_tokens(text), item.key)

    def _file(self, key: str, path: str) -> bytes | None:
        return self._skills.blobs.get(self._skills.entries[key].files[path] or "")

    def _file_text(self, key: str, path: str) -> str | None:
        content = self._file(key, path)
        return None if content is None else content.decode(errors="replace")
