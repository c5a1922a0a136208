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
from turnstream.corrections.held import Corrections
from turnstream.corrections.shelf import Shelf
from turnstream.intent.asking.prompt import MAX_REPLY_TOKENS, excerpt, parse_reply, with_earlier
from turnstream.intent.deciding.classifier import Classifier
from turnstream.intent.deciding.context import earlier_intents
from turnstream.intent.evaluate import (
    Case,
    Evaluation,
    cases_of,
    evaluation_of,
    read_conversations,
    replay,
)
from turnstream.intent.file import count_examples, default_intents, read_intents
from turnstream.intent.local import Rulebook
from turnstream.intent.matching.examples import Examples, Vectors
from turnstream.intent.policy import chat_of
from turnstream.llm import Chat, Completion
from turnstream.llm.failures import ChatFailed
from turnstream.models.encoder import load_encoder
from turnstream.settings import Settings, load_settings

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
        JSON Lines, CSV or TSV of `text` and `intent`, which is null where no intent should match.
        Rows that share a `conversation`, or a line of `turns`, are judged in context.
    intents
        An intents file to try. By default, the intents and corrections in force.
    llm
        Ask the configured LLM too. This sends every text to its provider.
    """
    settings = load_settings()
    chat = chat_of(settings) if llm else None
    if llm and chat is None:
        raise InvalidInput("--llm needs llm_base_url and intent_llm_model; set them")
    chosen, corrections = (read_intents(intents), Corrections()) if intents else await _in_force()
    book = Rulebook(chosen, "")
    conversations = read_conversations(file, book.intents)
    vectors = examples = None
    if count_examples(chosen) or corrections.stored:
        with errors.status("learning from the examples"):
            vectors = Vectors(load_encoder(settings.model_dir))
            examples = Examples(chosen, vectors) if count_examples(chosen) else None
    classifier, talks = Classifier(book, examples, vectors, corrections), []
    try:
        hidden = not errors.is_terminal
        for turns in track(
            conversations, "classifying", console=errors, transient=True, disable=hidden
        ):
            cases = cases_of(turns, classifier)
            talks.append(await _with_verdicts(chat, book, cases, settings) if chat else cases)
    finally:
        if chat:
            await chat.close()
    (print_json if json else _print)(evaluation_of(talks, book, settings.intent_threshold))


async def _in_force() -> tuple[Mapping[str, Intent], Corrections]:
    try:
        async with Client() as client:
            corrections = Corrections(await Shelf().read_all(client.log.counters))
            return (await client.intents()).intents, corrections
    except Unavailable:
        errors.print("no Redis answers, so these are the default intents; --intents names others")
        return default_intents(), Corrections()


async def _with_verdicts(
    chat: Chat, book: Rulebook, cases: list[Case], settings: Settings
) -> list[Case]:
    asked: list[Case] = []
    for case in cases:
        recent = [each for _, _, each in replay(asked, book, settings.intent_threshold)]
        earlier = [] if case.evidence.reading.message.closing else earlier_intents(recent)
        question = with_earlier(book.instructions, earlier), excerpt(case.row.text)
        reply = await _ask(chat, question, settings.intent_llm_timeout)
        verdict = reply and parse_reply(reply.content, book.intents, cut_off=reply.cut_off)
        asked.append(case._replace(verdict=verdict or None))
    return asked


async def _ask(chat: Chat, question: tuple[str, str], seconds: float) -> Completion | None:
    while True:
        try:
            async with asyncio.timeout(seconds):
                return await chat.complete(*question, max_tokens=MAX_REPLY_TOKENS)
        except TimeoutError:
            return None
        except ChatFailed as failure:
            if not failure.transient:
                raise Unavailable(f"the LLM refused: {failure}") from None
            if not failure.retry_after:
                return None
            errors.print(f"the provider asks for a pause of {failure.retry_after:.0f} s")
            await asyncio.sleep(failure.retry_after)


def _print(result: Evaluation) -> None:
    console.print(
        f"{result.accuracy:.1%} of {counted(result.requests, 'request')} right "
        f"({result.rules_alone:.1%} by the rules alone)\n"
    )
    names = {"none": "left without an intent", "correction": "answered by a correction"}
    parts = {names.get(name, f"answered by {name}"): t for name, t in result.engines.items()}
    if result.follow_ups.requests:
        parts |= {"opening an intent": result.openings, "following up": result.follow_ups}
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
