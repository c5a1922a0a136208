"""Running `up` in the background, and stopping it."""

import asyncio
import os
import select
import shutil
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from turnstream.cli.common import console
from turnstream.contract.errors import Conflict, Unavailable
from turnstream.contract.limits import MIB
from turnstream.machine import running
from turnstream.settings import load_settings

READY = "ready: "

_ERROR = "error: "
_START_SECONDS = 300
_STOP_SECONDS = 120
_MOST_LOG_BYTES = 10 * MIB


def log_file(home: Path) -> Path:
    return home / "up.log"


def start_detached(home: Path, options: list[str]) -> None:
    """Shows `up`'s output until it is ready. Interrupting the wait leaves it running."""
    if running.is_up(home):
        note = running.find_running(home)
        state = f"running at {note.gateway_url}" if note else "starting"
        console.print(f"turnstream is already {state}; to change its options, run `down` first")
        return
    output = running.open_private(log_file(home))  # It gets the link that signs in.
    # Only `up` keeps this pipe open, so it closes when `up` ends.
    ended, alive = os.pipe()
    with output, log_file(home).open(errors="replace") as written:
        written.seek(0, os.SEEK_END)
        # The shell leaves at once, so a host that ends all its descendants does not find `up`.
        command = [sys.executable, "-P", "-m", "turnstream", "up", *options]
        subprocess.run(
            ["sh", "-c", '"$@" &', "sh", *command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=[alive],
            start_new_session=True,
            check=True,
        )
        os.close(alive)
        cause = f"see {log_file(home)}"
        deadline = time.monotonic() + _START_SECONDS
        while time.monotonic() < deadline:
            has_ended = bool(select.select([ended], [], [], 0.1)[0])
            lines = written.readlines()
            for line in lines:
                if line.startswith(_ERROR):
                    cause = line.removeprefix(_ERROR).strip()
                else:
                    print(line, end="", flush=True)
            if any(line.startswith(READY) for line in lines):
                return
            if has_ended:
                if running.is_up(home):  # Another was started at the same moment.
                    return
                raise Unavailable(f"turnstream did not start: {cause}")
    raise Unavailable("turnstream is running, but is not ready yet; `turnstream status` says why")


async def keep_log_short(home: Path) -> None:
    """The processes append to the file, so it is copied and emptied, not renamed."""
    log = log_file(home)
    while True:
        with suppress(OSError):
            if log.stat().st_size > _MOST_LOG_BYTES:
                await asyncio.to_thread(shutil.copy, log, log.with_suffix(".log.1"))
                os.truncate(log, 0)
        await asyncio.sleep(60)


def down() -> None:
    """Stop the `up` of this --home, and wait until its data is on disk."""
    home = load_settings().home
    if not running.is_up(home):
        running.withdraw(home)
        console.print("turnstream is not running")
        return
    process_id = running.lock_file(home).read_text().strip()
    if not process_id.isdigit():
        raise Conflict("this `up` left no process id; stop it with Ctrl-C, or try again")
    try:
        os.kill(int(process_id), signal.SIGTERM)
    except ProcessLookupError:
        pass  # It was killed, and its Redis is closing.
    except PermissionError:
        raise Conflict(f"process {process_id} belongs to another user; stop it as them") from None
    deadline = time.monotonic() + _STOP_SECONDS
    # A host may start the next one at once, which writes its own id.
    while running.is_up(home) and running.lock_file(home).read_text().strip() == process_id:
        if time.monotonic() > deadline:
            raise Unavailable(f"process {process_id} is still stopping; see {log_file(home)}")
        time.sleep(0.05)
    console.print("turnstream has stopped")
