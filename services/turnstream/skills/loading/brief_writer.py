"""Briefs that an LLM writes in the background. A load never waits for one."""

import asyncio
import logging
import random

from turnstream.contract.errors import Unavailable
from turnstream.llm import Chat
from turnstream.llm.failures import ChatFailed
from turnstream.settings import Settings
from turnstream.skills.catalog.entries import Entry
from turnstream.skills.catalog.item import Item
from turnstream.skills.catalog.library import Edition, Library
from turnstream.skills.loading.render import needs_brief
from turnstream.skills.loading.written_brief import accept_brief, brief_name, brief_prompt

logger = logging.getLogger(__name__)

_CALL_SECONDS = 120.0
_MAX_TOKENS = 2000
_IDLE_SECONDS = 0.5
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 2.0, 600.0
# Stored for a reply that could not be trusted, so that it is paid for only once.
_REFUSED = b""


class Briefs:
    def __init__(self, chat: Chat, library: Library) -> None:
        self._chat, self._library = chat, library
        self._storage = library.storage

    @classmethod
    def configured(cls, settings: Settings, library: Library) -> "Briefs | None":
        if not settings.llm_briefs:
            return None
        if not (settings.llm_base_url and settings.llm_model):
            logger.warning("llm_briefs needs llm_base_url and llm_model; briefs stay mechanical")
            return None
        url, key, extra = settings.llm_base_url, settings.llm_api_key, settings.llm_extra_body
        return cls(Chat(url, settings.llm_model, key, extra), library)

    def name(self, entry: Entry) -> str:
        return brief_name(self._chat.model, entry)

    async def written(self, entry: Entry) -> str | None:
        (brief,) = await self._storage.get([self.name(entry)])
        return brief.decode() if brief else None

    async def write_all(self) -> None:
        finished: dict[str, str] = {}
        pause = _FIRST_RETRY_SECONDS
        try:
            while True:
                for catalog, edition in list(self._library.editions.items()):
                    if finished.get(catalog) == edition.version:
                        continue
                    try:
                        await self._write_missing(catalog, edition)
                        finished[catalog], pause = edition.version, _FIRST_RETRY_SECONDS
                    except (ChatFailed, Unavailable, TimeoutError) as error:
                        cause = str(error) or "the LLM did not answer in time"
                        logger.warning("a brief was not written, and will be retried: %s", cause)
                        await asyncio.sleep(pause)
                        pause = min(2 * pause, _LAST_RETRY_SECONDS)
                await asyncio.sleep(_IDLE_SECONDS)
        finally:
            await self._chat.close()

    async def _write_missing(self, catalog: str, edition: Edition) -> None:
        items = edition.items.values()
        long = await asyncio.to_thread(lambda: [item for item in items if needs_brief(item)])
        names = {item.key: self.name(edition.entries[item.key]) for item in long}
        missing = await self._storage.claim(names.values())
        waiting = [item for item in long if names[item.key] in missing]
        # Replicas then share the work, and a skill that the provider refuses holds up no other.
        random.shuffle(waiting)
        for item in waiting:
            if self._library.editions.get(catalog) is not edition:
                return
            if await self._storage.claim([names[item.key]]):
                await self._storage.add({names[item.key]: await self._write(item)})

    async def _write(self, item: Item) -> bytes:
        async with asyncio.timeout(_CALL_SECONDS):
            reply = await self._chat.complete(*brief_prompt(item), max_tokens=_MAX_TOKENS)
        accepted = await asyncio.to_thread(accept_brief, item, reply.content)
        brief = None if reply.cut_off else accepted
        if brief is None:
            logger.info("the brief written for %r failed its checks, and is not used", item.key)
        return brief.encode() if brief else _REFUSED
