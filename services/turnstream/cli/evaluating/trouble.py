"""`turnstream eval trouble`. It runs a pipeline of its own, so nothing needs to be running."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from turnstream.cli.common import Json, console, counted, print_json, print_table
from turnstream.cli.publishing.progress import print_problems, showing_progress
from turnstream.cli.running.scratch import scratch_pipeline
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.history.conversation import Conversation
from turnstream.history.publishing import Publisher
from turnstream.history.sources import conversations
from turnstream.insight.directory import Directory
from turnstream.insight.evaluation import Evaluation, Judged, evaluation_of
from turnstream.settings import load_settings

_PROBLEMS_SHOWN = 10


async def evaluate(file: Path, /, *, json: Json = False) -> None:
    """How well the trouble score finds the conversations that are rated bad.

    The ratings are hidden from the score. Conversations that have none are left out.

    Parameters
    ----------
    file
        JSON Lines, or a JSON list, of `{id, messages, rating}`; a rating is good or bad.
    """
    problems: list[str] = []
    try:
        rated = [each for each in conversations("messages", file, problems.append) if each.rating]
        if len({each.rating for each in rated if each.turns}) < 2:
            raise InvalidInput(f'{file} needs conversations with a `rating` of "good" and of "bad"')
        async with (
            showing_progress(lambda: f"scoring {counted(len(rated), 'conversation')}"),
            scratch_pipeline(load_settings()) as client,
        ):
            judged = await judge(client, rated, problems.append)
    finally:
        print_problems(problems, _PROBLEMS_SHOWN)
    (print_json if json else print_evaluation)(evaluation_of(list(judged.values())))


async def judge(
    client: Client, rated: Iterable[Conversation], on_problem: Callable[[str], None]
) -> dict[str, Judged]:
    """By id. A conversation's length is its messages and its calls."""
    known: dict[str, Judged] = {}

    def unrated() -> Iterator[Conversation]:
        for each in (each for each in rated if each.turns):
            length = sum(bool(t.user) + bool(t.reply) + len(t.calls) for t in each.turns)
            known[each.id] = Judged(each.rating == "bad", 0.0, length)
            yield replace(each, rating=None)

    publisher, directory = Publisher(client), Directory(client.log.store)
    await publisher.publish(unrated(), on_problem)
    if not await publisher.scored():
        raise Unavailable("the workers stopped before every turn was scored")
    return {
        name: each._replace(score=(await directory.summary(name)).trouble.view().score)
        for name, each in known.items()
    }


def print_evaluation(result: Evaluation) -> None:
    console.print(
        f"{counted(result.conversations, 'conversation')}: {result.bad:,} rated bad, "
        f"and {result.troubled:,} troubled\n"
    )
    rankings = {"trouble": result.trouble, "the longest": result.longest, "chance": result.chance}
    print_table(
        ("ranked by", "AUC", "95% interval", f"bad among the first {result.troubled:,}"),
        (
            (name, f"{r.auc:.2f}", "{:.2f} to {:.2f}".format(*r.interval), f"{r.found:.1f}")
            for name, r in rankings.items()
        ),
    )
    console.print("\nAUC is how often a bad conversation ranks above a good one")
