"""The commands. Each is imported only when it runs, so that `--help` answers at once."""

import io
import os
import sys
from importlib.metadata import version

from cyclopts import App, CycloptsError

from turnstream.cli.flags import take_settings
from turnstream.contract.errors import TurnstreamError

app = App(
    name="turnstream",
    help="Emotion, skill routing and intent for AI agent hosts.",
    help_epilogue=(
        "A setting that a command reads is also its flag, such as --redis-url or --port. "
        "--config names a settings file other than ./turnstream.toml."
    ),
    version=lambda: version("turnstream"),
    result_action="return_none",
)
evaluations = App(
    name="eval", help="Measure a service on your own labelled file.", group="Services"
)


def _add(parent: App, group: str | None, folder: str, *commands: tuple[str, str, str]) -> None:
    for name, target, summary in commands:
        parent.command(f"turnstream.cli.{folder}.{target}", name=name, help=summary, group=group)


_add(
    app,
    "Find what to fix",
    "reading",
    ("review", "review:review", "Turn past conversations into one page of findings."),
    ("report", "report:report", "Show which requests drew pushback in a period."),
    ("session", "session:app", "List, show, rate, fork and erase sessions."),
    ("tail", "tail:tail", "Show every session's records as they are committed."),
    ("records", "records:records", "Write a range of time as JSON Lines, CSV or Parquet."),
)
_add(
    app,
    "Run",
    "running",
    ("up", "up:up", "Run the gateway, one worker of each kind and, if none is set, a Redis."),
    ("down", "detach:down", "Stop what `up` runs."),
    ("console", "access:console", "Open the console, signed in."),
    ("token", "access:token", "Print the token of the running `up`."),
    ("worker", "serve:worker", "Run one replica of a service."),
    ("gateway", "serve:gateway", "Run one gateway."),
)
_add(
    app,
    "Send conversations",
    "connecting",
    ("connect", "connect:connect", "Connect an agent host, or print its configuration."),
    ("disconnect", "connect:disconnect", "Take turnstream out of a host's configuration."),
    ("mcp", "mcp:mcp", "Serve skills and tools to one host, as an MCP server over stdio."),
)
_add(
    app,
    "Send conversations",
    "publishing",
    ("publish", "publish:publish", "Publish turns from a file, or past conversations."),
)
_add(
    app,
    "Services",
    "routing",
    ("search", "skills:search", "Find the skills and MCP tools that fit a query."),
    ("load", "skills:load", "Read a skill, or an MCP tool's arguments."),
    ("catalog", "catalog:app", "Sync, list, check and remove catalogues of skills and tools."),
    ("intent", "intent:app", "Classify a text, sync an intents file, or show the LLM's gates."),
    ("feedback", "feedback:app", "Correct a skill or an intent, or teach a labelled file."),
)
_add(
    app,
    "Services",
    "models",
    ("model", "commands:app", "List, download, select and train emotion models."),
)
_add(
    app,
    "Administer",
    "administering",
    ("status", "status:status", "Show the backlog and the workers."),
    ("doctor", "doctor:doctor", "Check Redis, the workers, the models and the intent gates."),
    ("forget", "forget:app", "Remove an agent's profile, or what the skill router has learned."),
    ("dead", "dead:app", "List, retry and drop the events that could not be handled."),
    ("rebuild", "archive:rebuild", "Recreate counters, summaries and snapshots from the records."),
    ("export", "archive:export", "Write everything out as JSON Lines."),
    ("import", "archive:import_", "Read an export in."),
)
_add(
    evaluations,
    None,
    "evaluating",
    ("emotion", "emotion:evaluate", "Accuracy, F1 and confusions of the emotion model."),
    ("skills", "skills:evaluate", "Hit@1 and Hit@5 of a catalogue on labelled queries."),
    ("intent", "intent:evaluate", "Accuracy by engine, confusions, and a threshold."),
    ("trouble", "trouble:evaluate", "How well the score finds the conversations rated bad."),
)
app.command(evaluations)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # Whatever the locale, names may be Chinese.
    try:
        app(take_settings(sys.argv[1:]), exit_on_error=False, print_error=False)
    except TurnstreamError as error:
        sys.exit(f"error: {error.message}")
    except CycloptsError as error:
        print(f"error: {' '.join(str(error).split())} See --help.", file=sys.stderr)
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # The reader, such as `head`, has had enough; Python would complain again on exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
