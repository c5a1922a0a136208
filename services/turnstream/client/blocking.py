"""`SyncClient`: the methods of `Client`, run on an event loop in a thread of its own."""

import inspect
import os
import threading
import weakref
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from concurrent.futures import CancelledError, Future
from functools import wraps
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Self, TypeVar

import anyio
from anyio.from_thread import BlockingPortal

from turnstream.client import Client
from turnstream.contract.errors import Unavailable
from turnstream.settings import Settings

P = ParamSpec("P")
T = TypeVar("T")


def _start_portal() -> tuple[BlockingPortal, threading.Thread]:
    """anyio's `start_blocking_portal` would hang a forked process, as that exits."""
    started: Future[BlockingPortal] = Future()

    async def serve() -> None:
        async with BlockingPortal() as portal:
            started.set_result(portal)
            await portal.sleep_until_stopped()

    thread = threading.Thread(target=anyio.run, args=[serve], name="turnstream", daemon=True)
    thread.start()
    return started.result(), thread


class _Portal:
    """Starts on first use, and again after `stop` and in a forked process."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._by_process: dict[int, tuple[BlockingPortal, threading.Thread]] = {}

    def run(self, work: Callable[[], Any]) -> Any:
        with self._lock:
            if os.getpid() not in self._by_process:
                self._by_process[os.getpid()] = _start_portal()
            result = self._by_process[os.getpid()][0].start_task_soon(work)
        try:
            return result.result()
        except CancelledError:
            raise Unavailable("the client was closed during this call") from None
        finally:
            result.cancel()  # Only matters after Ctrl-C.

    def stop(self) -> None:
        """The end of the loop closes the connections that were made in it."""
        with self._lock:
            running = self._by_process.pop(os.getpid(), None)
        if running:
            portal, thread = running
            portal.call(portal.stop, True)
            thread.join()

    def iterate(self, items: Any) -> Iterator[Any]:
        try:
            while (item := self.run(lambda: anext(items, None))) is not None:
                yield item
        finally:
            if self._by_process and not items.ag_running:
                self.run(items.aclose)


def _blocking(
    method: Callable[Concatenate[Any, P], Coroutine[Any, Any, T]],
) -> Callable[Concatenate["SyncClient", P], T]:
    @wraps(method)
    def call(self: "SyncClient", /, *args: P.args, **kwargs: P.kwargs) -> T:
        bound = getattr(self._client, method.__name__)
        result: Any = self._portal.run(lambda: bound(*args, **kwargs))
        return self._portal.iterate(result) if isinstance(result, AsyncIterator) else result  # type: ignore[return-value]

    return call


class SyncClient:
    """`Client` without `await`. Any number of threads may share one."""

    def __init__(
        self, redis_url: str | None = None, *, settings: Settings | None = None, **overrides: Any
    ) -> None:
        self._client = Client(redis_url, settings=settings, **overrides)
        self.settings = self._client.settings
        self._portal = _Portal()
        weakref.finalize(self, self._portal.stop)

    def close(self) -> None:
        self._portal.stop()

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
