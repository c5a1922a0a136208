"""The skills and tools that this machine offers a host at one moment."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import NoneType

from turnstream.client import Client
from turnstream.contract.catalog import Push, Skipped, SyncReport, Tool
from turnstream.contract.errors import Conflict, InvalidInput, NotFound, TooLarge
from turnstream.contract.limits import MAX_CATALOG_ITEMS, MAX_ID_CHARACTERS
from turnstream.hosts.claude_code import last_window
from turnstream.hosts.folders import Found, declared_name, skills_under
from turnstream.hosts.local import LocalSources
from turnstream.hosts.skills import HOSTS, catalog_for
from turnstream.settings import Settings
from turnstream.skills.catalog.savings import host_savings
from turnstream.skills.catalog.sources import read_local, read_named, source_name
from turnstream.skills.catalog.sources.host_rules import HostRules
from turnstream.skills.catalog.sources.paths import LocalCatalog
from turnstream.skills.ranking import Options

# Pushing the same again would meet the same answer.
_REFUSALS = (InvalidInput, NotFound, TooLarge)


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The options of `turnstream mcp`."""

    host: str | None
    """Whose own skills are offered, besides those in `skills`, and whose rules apply."""
    per_project: bool = False
    project: Path
    skills: Sequence[Path]
    servers: Sequence[Path] = ()
    allow: Sequence[str] = ()
    session_id: str | None = None
    agent_id: str | None = None
    catalog: str


@dataclass
class Offer:
    catalog: str
    local: LocalSources
    hidden: Mapping[str, str]
    """Why each is kept from the model. Another source of the catalogue may still have it."""
    push: Push | None
    _pushing: asyncio.Task[SyncReport] | None = None

    @property
    def exclude(self) -> tuple[str, ...]:
        return tuple(self.hidden)[:MAX_CATALOG_ITEMS]

    async def pushed(self, client: Client) -> None:
        """Pushes once. A caller that gives up waiting leaves the push running."""
        if self.push is None:
            return
        last = self._pushing
        if last is None or (
            last.done() and not isinstance(last.exception(), (NoneType, *_REFUSALS))
        ):
            last = self._pushing = asyncio.create_task(client.push_catalog(self.push))
            last.add_done_callback(lambda task: task.cancelled() or task.exception())
        try:
            await asyncio.shield(last)
        except _REFUSALS as error:
            raise Conflict(f"this machine's skills could not be synced: {error.message}") from None


def find_skills(setup: Setup) -> Found:
    if setup.host is None:
        return Found()
    host = HOSTS[setup.host](setup.project)
    found = host.skills()
    for path in (path for folder in setup.skills for path in skills_under(folder)):
        name = declared_name(path)
        if name not in found.files and (reason := host.hidden(path.parent.name, path)):
            found.hidden[name] = reason
    return found


async def read_offer(
    settings: Settings,
    setup: Setup,
    found: Found,
    tools: Mapping[str, tuple[Tool, ...]] | None,
    instructions: Mapping[str, str] | None = None,
) -> Offer:
    """With `tools` not known yet, nothing is pushed, since that would remove them."""
    own = await asyncio.to_thread(read_named, found.files, setup.host)
    rules = HostRules(host=setup.host, hidden=lambda name, _: found.hidden.get(name))
    extra = await read_local([path for path in setup.skills if path.exists()], rules)
    skills = LocalCatalog(
        extra.items | own.items,
        extra.entries | own.entries,
        extra.blobs | own.blobs,
        (*own.skipped, *extra.skipped, *(Skipped(*pair) for pair in found.hidden.items())),
    )
    options = Options(settings.ranker, settings.synonyms)
    local = LocalSources(skills, tools or {}, options, instructions)
    left_out = (name for name in found.files if name not in skills.items)
    hidden = {**found.hidden, **dict.fromkeys(left_out, "its own files leave it to the host")}
    catalog = setup.catalog
    if setup.host and setup.per_project:
        catalog = await asyncio.to_thread(catalog_for, setup.host, setup.project, catalog)
    names = [setup.host] if setup.host else [*map(source_name, (*setup.servers, *setup.skills))]
    if tools is None or not names:
        return Offer(catalog, local, hidden, None)
    items, window = local.items.values(), last_window(settings.home)
    push = Push(
        catalog=catalog,
        source=f"mcp:{','.join(names)}"[-MAX_ID_CHARACTERS:],
        skills=local.pushed_skills(),
        tools=local.tools,
        skipped=tuple(skipped for skipped in skills.skipped if skipped.kind != "shadowed"),
        prompt_tokens=host_savings(setup.host, items, window) if setup.host else None,
    )
    return Offer(catalog, local, hidden, push)
