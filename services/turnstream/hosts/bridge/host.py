"""The host as its servers see it: what it can do, and how a question reaches it.

A host that shook hands takes requests at any time. One on the protocol of 2026 takes a question
only as the result of a call, and then repeats the call with the answer.
"""

import asyncio
import secrets
from collections.abc import Callable, Coroutine, Mapping
from contextlib import suppress
from typing import Any, TypeVar

import mcp_types as types
from mcp import MCPError
from mcp.server import ServerRequestContext
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS

from turnstream.contract.errors import InvalidInput

Context = ServerRequestContext[Any, Any]
Question = types.ElicitRequest | types.ListRootsRequest
Result = types.CallToolResult | types.InputRequiredResult
R = TypeVar("R", types.ElicitResult, types.ListRootsResult)

_HANDSHAKE_SECONDS = 3.0
_MOST_WAITING = 100
_KEY = "question"


class Host:
    def __init__(self) -> None:
        self.capabilities = types.ClientCapabilities()
        self._context: Context | None = None
        self._known = asyncio.Event()
        self._waiting: dict[str, Run] = {}

    def notice(self, context: Context) -> None:
        if (capabilities := context.session.client_capabilities) is not None:
            self.capabilities, self._context = capabilities, context
            self._known.set()

    async def known(self) -> None:
        """A server is promised only what the host can do, so it starts after the host spoke."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._known.wait(), _HANDSHAKE_SECONDS)
        self._known.set()

    @property
    def takes_requests(self) -> bool:
        return bool(self._context and self._context.protocol_version in HANDSHAKE_PROTOCOL_VERSIONS)

    async def ask(self, question: Question, answer: type[R], run: "Run | None") -> R:
        if self._context and self.takes_requests:
            return await self._context.session.send_request(question, answer)
        if run is None:
            raise MCPError(types.INVALID_REQUEST, "this host can be asked only during a tool call")
        return answer.model_validate(await run.ask(question))

    async def tell(self, notification: types.ServerNotification) -> None:
        if self._context and self.takes_requests:
            await self._context.session.send_notification(notification)

    async def run(
        self, context: Context, work: Callable[["Run"], Coroutine[Any, Any, types.CallToolResult]]
    ) -> Result:
        """Start `work`, or go on with the call whose question this request answers."""
        self.notice(context)
        params = context.params or {}
        if (state := params.get("requestState")) is None:
            run = Run(context, work)
        elif state in self._waiting:
            run = self._waiting.pop(state)
            run.resume(context, params.get("inputResponses") or {})
        else:
            raise InvalidInput("that call no longer waits for an answer; make it again")
        outcome = await run.next()
        if isinstance(outcome, types.CallToolResult):
            return outcome
        self._waiting[state := secrets.token_urlsafe()] = run
        if len(self._waiting) > _MOST_WAITING:
            self._waiting.pop(next(iter(self._waiting))).cancel()
        return types.InputRequiredResult(input_requests={_KEY: outcome}, request_state=state)

    def close(self) -> None:
        for run in self._waiting.values():
            run.cancel()


class Run:
    """One tool call, which outlives the host's request if it has to ask a question."""

    def __init__(
        self, context: Context, work: Callable[["Run"], Coroutine[Any, Any, types.CallToolResult]]
    ) -> None:
        self._context = context
        # None says that the work has ended.
        self._questions: asyncio.Queue[tuple[Question, asyncio.Future[Any]] | None] = (
            asyncio.Queue()
        )
        self._answer: asyncio.Future[Any] | None = None
        self._task = asyncio.create_task(work(self))
        self._task.add_done_callback(lambda _: self._questions.put_nowait(None))

    async def ask(self, question: Question) -> Any:
        answer = asyncio.get_running_loop().create_future()
        self._questions.put_nowait((question, answer))
        return await answer

    async def progress(self, progress: float, total: float | None, message: str | None) -> None:
        await self._context.session.report_progress(progress, total, message)

    async def next(self) -> Question | types.CallToolResult:
        try:
            asked = await self._questions.get()
        except asyncio.CancelledError:
            self.cancel()
            raise
        if asked is None:
            return self._task.result()
        question, self._answer = asked
        return question

    def resume(self, context: Context, answers: Mapping[str, Any]) -> None:
        self._context = context
        if self._answer and not self._answer.done():
            self._answer.set_result(answers.get(_KEY, {"action": "cancel", "roots": []}))

    def cancel(self) -> None:
        self._task.cancel()
