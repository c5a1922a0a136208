"""The processes that `up` keeps running."""

import asyncio
import logging
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE

logger = logging.getLogger(__name__)

# Ends the child when its standard input closes, which also happens if `up` is killed outright.
_TETHER = 'exec 8<&0; (read _ <&8; kill $$) 2>/dev/null & exec "$@" </dev/null 8<&-'
_STOP_SECONDS = 15


class Child:
    def __init__(
        self,
        name: str,
        command: Sequence[str],
        *,
        variables: Mapping[str, str] = {},
        holding: Sequence[int] = (),
    ) -> None:
        """`holding` are file descriptors that stay open for as long as it lives."""
        self._name, self._command = name, command
        self._variables, self._holding = variables, holding
        self._stopping = asyncio.Event()
        self._task = asyncio.create_task(self._keep_running())
        self.exits = 0

    async def _keep_running(self) -> None:
        while not self._stopping.is_set():
            code = await self._run_once()
            self.exits += 1
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopping.wait(), 1)
            if not self._stopping.is_set():
                logger.warning("%s ended with code %s, and is started again", self._name, code)

    async def _run_once(self) -> int | None:
        # In a session of its own, so that Ctrl-C reaches only `up`, which stops things in order.
        process = await asyncio.create_subprocess_exec(
            *("sh", "-c", _TETHER, "sh", *self._command),
            stdin=PIPE,
            stdout=DEVNULL,
            env={**os.environ, **self._variables},
            pass_fds=self._holding,
            start_new_session=True,
        )
        assert process.stdin
        ended, stopping = map(asyncio.create_task, (process.wait(), self._stopping.wait()))
        await asyncio.wait([ended, stopping], return_when=asyncio.FIRST_COMPLETED)
        stopping.cancel()
        process.stdin.close()
        if not (await asyncio.wait([ended], timeout=_STOP_SECONDS))[0]:
            process.kill()
            await ended
        return process.returncode

    async def stop(self) -> None:
        self._stopping.set()
        await self._task
