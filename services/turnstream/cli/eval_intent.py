"""`turnstream eval intent`. It classifies in this process, so it records no traffic."""

import asyncio
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter
from rich.progress import track

from turnstream.cli.common import Json, console, counted, errors, print_json, print_table
from turnstream.client import Client
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.contract.intent import Intent
from turnstream.intent.evaluate import Case, Evaluation, case_of, evaluation_of, read_labelled
from turnstream.intent.examples import Examples, Vectors
from turnstream.intent.file import count_examples, default_intents, read_intents
from turnstream.intent.local import Rulebook
from turnstream.intent.policy import chat_of
from turnstream.intent.prompt import MAX_REPLY_TOKENS, excerpt, parse_reply
from turnstream.llm import Chat, ChatFailed
from turnstream.models.encoder import load_encoder
from turnstream.settings import load_settings

_NONE = "(none)"


async def evaluate(
    file: Path,
    /,
    *,
    intents: Path | None = None,
    llm: Annotated[bool, Parameter(negative=())] = False,
    json: Json = False,
) -> None:
    """Accuracy by engine, the commonest confusions, and a threshold.

    Parameters
    ----------
    file
        JSON Lines of `text` and `intent`, which is null where no intent should match.
    intents
        An intents file to try. By default, the intents in force.
    llm
        Ask the configured LLM too. This sends every text to its provider.
    """
    settings = load_settings()
    chat = chat_of(settings) if llm else None
    if llm and chat is None:
        raise InvalidInput("--llm needs llm_base_url and intent_llm_model; set them")
    book = Rulebook(read_intents(intents) if intents else await _in_force(), "")
    rows = read_labelled(file, book.intents)
    examples = None
    if count_examples(book.intents):
        with errors.status("learning from the examples"):
            examples = Examples(book.intents, Vectors(load_encoder(settings.model_dir)))
    cases = []
    try:
        shown = errors.is_terminal
        for row in track(rows, "classifying", console=errors, transient=True, disable=not shown):
            case = case_of(row, book, examples)
            cases.append(
                await _ask(chat, book, case, settings.intent_llm_timeout) if chat else case
            )
    finally:
        if chat:
            await chat.close()
    (print_json if json else _print)(evaluation_of(cases, book, settings.intent_threshold))


async def _in_force() -> Mapping[str, Intent]:
    try:
        async with Client() as client:
            return (await client.intents()).intents
    except Unavailable:
        errors.print("no Redis answers, so these are the default intents; --intents names others")
        return default_intents()


async def _ask(chat: Chat, book: Rulebook, case: Case, seconds: float) -> Case:
    await chat.open()
    try:
        async with asyncio.timeout(seconds):
            text = excerpt(case.row.text)
            reply = await chat.complete(book.instructions, text, max_tokens=MAX_REPLY_TOKENS)
    except TimeoutError:
        return case
    except ChatFailed as failure:
        if failure.transient:
            return case
        raise Unavailable(f"the LLM refused: {failure}") from None
    return case._replace(verdict=parse_reply(reply.content, book.intents, cut_off=reply.cut_off))


def _print(result: Evaluation) -> None:
    console.print(
        f"{result.accuracy:.1%} of {counted(result.requests, 'request')} right "
        f"({result.rules_alone:.1%} by the rules alone)\n"
    )
    names = {"none": "left without an intent"}
    parts = {names.get(name, f"answered by {name}"): t for name, t in result.engines.items()}
    if result.out_of_scope.requests:
        parts |= {"labelled with an intent": result.in_scope, "labelled null": result.out_of_scope}
    rows = ((name, t.requests, f"{t.accuracy:.1%}") for name, t in parts.items() if t.requests)
    print_table(("", "requests", "right"), rows)
    if result.confusions:
        console.print()
        print_table(
            ("label", "answer", "times", "such as"),
            (
                (each.expected or _NONE, each.answered or _NONE, each.requests, each.example)
                for each in result.confusions
            ),
        )
    console.print()
    if result.suggested_threshold == result.threshold:
        console.print(f"suggested threshold: keep intent_threshold = {result.threshold:g}")
    elif result.suggested_threshold is not None:
        console.print(
            f"suggested threshold: intent_threshold = {result.suggested_threshold:g} "
            f"(now {result.threshold:g}) gives {result.accuracy_at_suggested:.1%}"
        )
    else:
        console.print("no threshold to suggest: no request was left to an intent's examples")
    if result.suggested_threshold is not None and not result.out_of_scope.requests:
        console.print('add lines with "intent": null to see what the threshold lets through')
    if result.also_examples:
        console.print(f"among the examples too, flattering the result: {result.also_examples:,}")
