"""`SyncClient`: the methods of `Client`, run on an event loop in a thread of its own."""

import asyncio
import inspect
import os
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

from turnstream.client import Client
from turnstream.contract.errors import Unavailable
from turnstream.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


class _LoopThread:
    """Starts on first use, and again after `stop` and in a forked process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: dict[int, tuple[asyncio.Task[None], threading.Thread]] = {}

    def run(self, work: Coroutine[Any, Any, T]) -> T:
        with self._lock:
            main, _ = self._running.get(os.getpid()) or self._start()
            result = asyncio.run_coroutine_threadsafe(work, main.get_loop())
        try:
            return result.result()
        except CancelledError:
            raise Unavailable("the client was closed during this call") from None
        finally:
            result.cancel()  # Only matters after Ctrl-C.

    def _start(self) -> tuple[asyncio.Task[None], threading.Thread]:
        started: Future[Any] = Future()

        async def idle() -> None:
            started.set_result(asyncio.current_task())
            with suppress(asyncio.CancelledError):
                await asyncio.Event().wait()

        thread = threading.Thread(target=asyncio.run, args=[idle()], name="turnstream", daemon=True)
        thread.start()
        self._running[os.getpid()] = started.result(), thread
        return self._running[os.getpid()]

    def stop(self) -> None:
        """The end of the loop closes the connections that were made in it."""
        with self._lock:
            running = self._running.pop(os.getpid(), None)
        if running:
            main, thread = running
            main.get_loop().call_soon_threadsafe(main.cancel)
            if thread is not threading.current_thread():
                thread.join()

    def iterate(self, items: Any) -> Iterator[Any]:
        async def advance() -> list[Any]:
            async for item in items:
                return [item]
            return []

        try:
            while found := self.run(advance()):
                yield found[0]
        finally:
            if self._running and not getattr(items, "ag_running", True):
                self.run(items.aclose())


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["SyncClient", P], T]:
    @wraps(method)
    def call(self: "SyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        async def run() -> Any:
            result = getattr(self._client, method.__name__)(*args, **kwargs)
            return await result if inspect.isawaitable(result) else result

        result: Any = self._thread.run(run())
        return self._thread.iterate(result) if isinstance(result, AsyncIterator) else result  # type: ignore[return-value]

    return call


class SyncClient:
    """`Client` without `await`. Any number of threads may share one."""

    def __init__(
        self, redis_url: str | None = None, *, settings: Settings | None = None, **overrides: Any
    ) -> None:
        self._client = Client(redis_url, settings=settings, **overrides)
        self.settings = self._client.settings
        self._thread = _LoopThread()
        weakref.finalize(self, self._thread.stop)

    def close(self) -> None:
        self._thread.stop()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    if TYPE_CHECKING:
        # A type checker cannot follow the loop below, so the calls of a turn are named for it.
        publish_turn = _blocking(Client.publish_turn)
        score_turn = _blocking(Client.score_turn)
        prompt = _blocking(Client.prompt)
        intent = _blocking(Client.intent)
        search = _blocking(Client.search)
        load = _blocking(Client.load)
        use = _blocking(Client.use)
        session = _blocking(Client.session)

        def __getattr__(self, name: str) -> Callable[..., Any]: ...


for _name, _method in inspect.getmembers(Client, inspect.isfunction):
    if not _name.startswith("_") and _name not in vars(SyncClient):
        setattr(SyncClient, _name, _blocking(_method))
