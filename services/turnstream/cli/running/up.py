"""Everything on one machine, from one command."""

import os
from collections.abc import Sequence
from pathlib import Path

from turnstream.cli.common import errors
from turnstream.cli.connecting.host_options import Flag, Paths, existing
from turnstream.cli.running.detach import start_detached
from turnstream.cli.running.logs import configure_logs
from turnstream.intent.file import read_intents
from turnstream.machine import running
from turnstream.settings import load_settings


def up(
    *,
    skills: Paths = (),
    intents: Path | None = None,
    detach: Flag = False,
    resume: Flag = False,
) -> None:
    """Run the gateway on --port (8400) and one worker of each kind, until Ctrl-C or `down`.

    With no --redis-url, it also runs a private Redis, whose data is kept under --home.

    Parameters
    ----------
    skills
        A folder of skills or an MCP configuration, to sync and to watch. May be repeated.
    intents
        An intents file, to use instead of the default intents.
    detach
        Run in the background, and return once it is ready. Its output goes to up.log in --home.
    resume
        Use the options and settings of the last `up`. This is how a connected host starts it.
    """
    if resume:
        skills, intents = _resumed(skills, intents)
    settings = load_settings()
    if intents:
        read_intents(intents)
    skills = existing("--skills", skills)
    if detach:
        options = [f"--skills={path}" for path in skills]
        start_detached(settings.home, options + ([f"--intents={intents}"] if intents else []))
        return
    # These take a second to import, which --detach need not spend.
    from turnstream.cli.running.serve import run_until_signal
    from turnstream.cli.running.stack import run_stack

    configure_logs("up", settings.log_level)
    run_until_signal(lambda stop: run_stack(settings, skills, intents, stop))


def _resumed(skills: Sequence[Path], intents: Path | None) -> tuple[list[Path], Path | None]:
    """Takes on the last launch's variables and folder. Options given now win."""
    home = load_settings().home.absolute()
    launch = running.find_launch(home)
    # A host's own telemetry settings must not become a place to deliver the feed to.
    for name in [name for name in os.environ if name.startswith("OTEL_")]:
        del os.environ[name]
    os.environ.update(running.variables_of(launch), TURNSTREAM_HOME=str(home))
    skills = [path.expanduser().absolute() for path in skills]
    intents = intents and intents.expanduser().absolute()
    if launch is None:
        return skills, intents
    if Path(launch.folder).is_dir():
        os.chdir(launch.folder)
    last_intents = _still_there([launch.intents] if launch.intents else [])
    return skills or _still_there(launch.skills), intents or next(iter(last_intents), None)


def _still_there(names: Sequence[str]) -> list[Path]:
    gone = [name for name in names if not Path(name).exists()]
    for name in gone:
        errors.print(f"warning: {name} is gone, so turnstream starts without it")
    return [Path(name) for name in names if name not in gone]
