"""The LLM tier: one bounded attempt at a verdict, or the reason why there is none."""

import asyncio
import logging
from collections.abc import Sequence
from contextlib import suppress

from turnstream.contract.errors import Unavailable
from turnstream.contract.intent import LlmSkipped
from turnstream.intent.asking.breaker import Breaker, Ending
from turnstream.intent.asking.prompt import (
    MAX_REPLY_TOKENS,
    Verdict,
    excerpt,
    parse_reply,
    with_earlier,
)
from turnstream.intent.local import Rulebook
from turnstream.llm import Chat, Completion
from turnstream.llm.failures import ChatFailed
from turnstream.log.publish import new_id
from turnstream.settings import Settings

# Both are shares of intent_llm_timeout.
_QUICK_FAILURE = 0.2
_RETRY_PAUSE = 0.02
_REPORT_SECONDS = 1.0

logger = logging.getLogger(__name__)


class LlmTier:
    def __init__(self, settings: Settings, chat: Chat, breaker: Breaker) -> None:
        self.chat = chat
        self.fault: str | None = None
        self._settings = settings
        self._breaker = breaker
        self._calls = 0

    async def ask(
        self,
        book: Rulebook,
        text: str,
        deadline: float,
        *,
        earlier: Sequence[str] = (),
        share: float = 1.0,
    ) -> Verdict | LlmSkipped:
        """`deadline` is the caller's; the call may start while `share` of the slots has room."""
        if self._calls >= self._settings.intent_llm_concurrency * share:
            return "busy"
        self._calls += 1
        try:
            question = with_earlier(book.instructions, earlier), excerpt(text)
            return await self._through_breaker(book, question, deadline)
        except Unavailable:
            return "error"
        finally:
            self._calls -= 1

    async def _through_breaker(
        self, book: Rulebook, question: tuple[str, str], deadline: float
    ) -> Verdict | LlmSkipped:
        now, timeout = asyncio.get_running_loop().time(), self._settings.intent_llm_timeout
        if deadline <= now:
            return "timeout"
        call = new_id()
        state = await self._breaker.ask("admit", call, timeout + _REPORT_SECONDS)
        if state == "open":
            return "breaker_open"
        ending: Ending = "failed"
        result: Verdict | LlmSkipped
        try:
            async with asyncio.timeout_at(until := min(deadline, now + timeout)):
                reply = await self._complete(question, until, retry=state == "closed")
        except TimeoutError:
            result = "timeout"
            if deadline < now + timeout:
                ending = "abandoned"
            else:
                self._note(f"no answer within intent_llm_timeout ({timeout:g} s)")
        except ChatFailed as failure:
            result = "error"
            self._note(str(failure))
        else:
            # An unusable reply is no outage, or one odd message could shut the LLM for everyone.
            ending = "succeeded"
            result = self._read(reply, book)
        with suppress(Unavailable):
            await self._breaker.ask(ending, call, self._settings.intent_breaker_pause)
        return result

    async def _complete(
        self, question: tuple[str, str], until: float, *, retry: bool
    ) -> Completion:
        clock, timeout = asyncio.get_running_loop().time, self._settings.intent_llm_timeout
        started = clock()
        try:
            return await self._call(question)
        except ChatFailed as failure:
            pause = max(failure.retry_after or 0, timeout * _RETRY_PAUSE)
            quick = clock() - started < timeout * _QUICK_FAILURE
            fits = not failure.retry_after or clock() + pause < until - timeout * _QUICK_FAILURE
            if not (retry and failure.transient and quick and fits):
                raise
        await asyncio.sleep(pause)
        return await self._call(question)

    async def _call(self, question: tuple[str, str]) -> Completion:
        try:
            return await self.chat.complete(*question, max_tokens=MAX_REPLY_TOKENS)
        except ChatFailed as failure:
            if failure.retry_after:
                await self._breaker.ask("hold", seconds=failure.retry_after)
            raise

    def _read(self, reply: Completion, book: Rulebook) -> Verdict | LlmSkipped:
        if verdict := parse_reply(reply.content, book.intents, cut_off=reply.cut_off):
            self.fault = None
            return verdict
        if reply.cut_off or not reply.content.strip():
            self._note("the reply was empty or cut off: turn thinking off in llm_extra_body")
        else:
            self._note("the reply named no offered intent: try another intent_llm_model")
        return "unparsable"

    def _note(self, fault: str) -> None:
        if fault != self.fault:
            logger.warning("the LLM gave no intent: %s", fault)
        self.fault = fault
