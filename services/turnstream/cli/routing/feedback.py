"""Commands that correct the routing, teach a labelled file, and list and withdraw corrections."""

from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from msgspec import UNSET, Struct, UnsetType
from rich.progress import track

from turnstream.cli.common import (
    Json,
    console,
    counted,
    errors,
    plain,
    print_json,
    print_table,
    when,
)
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput, NotFound, Unavailable
from turnstream.contract.feedback import Correction, FeedbackBody
from turnstream.inputs.labelled import read_labelled
from turnstream.intent.file import intent_named

_MOST_TAUGHT = 10_000
_NO_INTENT = ("none", "null")

Session = Annotated[str | None, Parameter(alias="--session")]

app = App(name="feedback", help="Correct a skill or an intent, or teach a labelled file.")


@app.default
async def correct(
    text: str | None = None,
    /,
    *,
    intent: str | None = None,
    skill: str | None = None,
    not_skill: str | None = None,
    session_id: Session = None,
    turn: str | None = None,
    catalog: str | None = None,
    json: Json = False,
) -> None:
    """Say what was right for one request. It also fixes the request's close rewordings.

    Parameters
    ----------
    text
        The request, in quotes. For a skill, --session and --turn can name it instead.
    intent
        The right intent, or `none`.
    skill
        The right skill or tool.
    not_skill
        A skill or tool that was wrong.
    session_id
        The session that the correction belongs to. Erasing it removes the correction.
    turn
        The turn of that session.
    catalog
        By default the one that the turn searched, or else the default one.
    """
    async with Client() as client:
        accepted = await client.feedback(
            text,
            session_id=session_id,
            turn=turn,
            intent=UNSET if intent is None else None if intent.lower() in _NO_INTENT else intent,
            skill=skill,
            not_skill=not_skill,
            catalog=catalog,
        )
    if json:
        print_json(accepted)
    else:
        console.print(f"corrected; `turnstream feedback withdraw {accepted.event_id}` undoes it")


class _Row(Struct):
    """A row of `eval intent` or of `eval skills`, or the body of a feedback."""

    text: str | None = None
    query: str | None = None
    intent: str | UnsetType | None = UNSET
    relevant: str | list[str] | None = None
    skill: str | None = None
    not_skill: str | None = None
    role: str = "user"

    def __post_init__(self) -> None:
        if not (self.text or self.query or "").strip():
            raise ValueError("give the request as `text` or `query`")

    def bodies(self, session_id: str | None, catalog: str | None) -> list[FeedbackBody]:
        """Of several right skills, the first is taught. A row with no right skill teaches none."""
        relevant = [self.relevant] if isinstance(self.relevant, str) else self.relevant or []
        skill = self.skill or next(iter(relevant), None)
        says_nothing = self.intent is UNSET and not (skill or self.not_skill)
        if says_nothing or self.role.casefold() != "user":
            return []
        text = self.text or self.query
        return [FeedbackBody(text, session_id, self.intent, skill, self.not_skill, catalog)]


@app.command
async def teach(
    file: Path, /, *, session_id: Session = None, catalog: str | None = None, json: Json = False
) -> None:
    """Make a correction of every row of a labelled file.

    Parameters
    ----------
    file
        JSON Lines, CSV or TSV of `text` and `intent`, or of `query` and `relevant`.
    session_id
        A session to keep them in, so that they can be withdrawn together.
    catalog
        The catalogue of the skills.
    """
    bodies = [body for row in read_labelled(file, _Row) for body in row.bodies(session_id, catalog)]
    if not 0 < len(bodies) <= _MOST_TAUGHT:
        raise InvalidInput(
            f"{file} has {len(bodies):,} rows that name an intent or a skill; "
            f"from 1 to {_MOST_TAUGHT:,} can be taught"
        )
    async with Client() as client:
        intents = (await client.intents()).intents
        for body in bodies:
            if body.intent:
                intent_named(body.intent, intents)
        await _check_workers(client, bodies)
        refused, hidden = [], not errors.is_terminal
        for body in track(bodies, "teaching", console=errors, transient=True, disable=hidden):
            try:
                await client.send_feedback(body)
            except (InvalidInput, NotFound) as error:
                refused.append(f"{plain(body.skill or body.not_skill)}: {error}")
    if json:
        print_json({"taught": len(bodies) - len(refused), "refused": len(refused)})
    else:
        console.print(f"taught {counted(len(bodies) - len(refused), 'row')}")
    if refused:
        raise InvalidInput(f"{counted(len(refused), 'row')} left out, such as {refused[0]}")


async def _check_workers(client: Client, bodies: list[FeedbackBody]) -> None:
    """Without one, every row would wait out its time, and an unknown skill would go unnoticed."""
    running = {replica.service for replica in (await client.status()).replicas}
    needed = {"intent" for body in bodies if body.intent is not UNSET}
    needed |= {"skills" for body in bodies if body.skill or body.not_skill}
    if missing := sorted(needed - running):
        raise Unavailable(f"no {missing[0]} worker is running; `turnstream up` starts one")


@app.command(name="list")
async def list_(*, session_id: Session = None, limit: int = 100, json: Json = False) -> None:
    """The corrections and their states, the newest first. Their texts were not kept."""
    async with Client() as client:
        found = await client.corrections(session_id=session_id, limit=limit)
    if json:
        print_json(found)
        return
    if found.corrections:
        headers = ("id", "when", "says", "state", "catalogue", "session", "turn")
        print_table(headers, map(_row, found.corrections))
    shown = f"; --limit shows more than {limit:,}" if found.total > limit else ""
    console.print(f"{counted(found.total, 'correction')}{shown}")


def _row(each: Correction) -> tuple[object, ...]:
    intent = each.intent is not UNSET and (each.intent or "(none)")
    parts = {"intent": intent, "skill": each.skill, "not": each.not_skill}
    says = ", ".join(f"{kind} {name}" for kind, name in parts.items() if name)
    state = each.state.replace("_", " ")
    return each.id, when(each.time), says, state, each.catalog, each.session_id, each.turn


@app.command
async def withdraw(
    *ids: str,
    session_id: Session = None,
    all_: Annotated[bool, Parameter(name="--all", negative=())] = False,
    json: Json = False,
) -> None:
    """Take corrections back: those with these ids, those of --session, or --all."""
    if bool(ids) + bool(session_id) + all_ != 1:
        raise InvalidInput("give ids from `turnstream feedback list`, or --session, or --all")
    async with Client() as client:
        withdrawn = (await client.withdraw(*ids)).total if ids else 0
        while (
            not ids and (found := await client.corrections(session_id=session_id, limit=1000)).total
        ):
            withdrawn += (await client.withdraw(*(each.id for each in found.corrections))).total
    if json:
        print_json({"withdrawn": withdrawn})
    else:
        console.print(f"withdrew {counted(withdrawn, 'correction')}")
