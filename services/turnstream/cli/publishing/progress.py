"""Showing how a long reading of conversations goes, and what it could not read."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from turnstream.cli.common import counted, errors, plain


@asynccontextmanager
async def showing_progress(line: Callable[[], str]) -> AsyncIterator[None]:
    showing = asyncio.create_task(_show(line))
    try:
        yield
    finally:
        showing.cancel()
        await asyncio.wait([showing])
        if not errors.is_terminal:
            errors.print(line())


async def _show(line: Callable[[], str]) -> None:
    if errors.is_terminal:
        with errors.status(line()) as status:
            while True:
                await asyncio.sleep(0.2)
                status.update(line())
    while True:
        await asyncio.sleep(5)
        errors.print(line())


def print_problems(problems: list[str], most: int | None) -> None:
    for problem in problems[:most]:
        errors.print(plain(f"warning: {problem}"))
    if more := len(problems) - len(problems[:most]):
        errors.print(f"warning: and {counted(more, 'more problem')}")
