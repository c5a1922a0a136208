"""How well a set of intents does on a user's labelled file, and at which threshold."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from heapq import nlargest
from pathlib import Path
from typing import NamedTuple

from msgspec import UNSET, Struct, UnsetType

from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import RecentIntent
from turnstream.inputs.conversations import Columns, Turn, read_turns
from turnstream.intent.asking.prompt import Verdict
from turnstream.intent.deciding.answer import RUNNERS_UP, Answer
from turnstream.intent.deciding.choice import Evidence, by_llm, decide
from turnstream.intent.deciding.classifier import Classifier
from turnstream.intent.deciding.context import topic_of
from turnstream.intent.file import intent_named
from turnstream.intent.fold import RECENT
from turnstream.intent.local import Rulebook

_THRESHOLDS = [step / 50 for step in range(50)]
_AFFORDABLE_LOSS = 0.01
_CONFUSIONS = 10


class Labelled(NamedTuple):
    text: str
    intent: str | None
    opens: bool = True
    """It starts its intent, rather than following up on an earlier turn."""
    scored: bool = True
    """False for an earlier turn that has no label, and only gives context."""


def read_conversations(path: Path, intents: Collection[str] | None = None) -> list[list[Labelled]]:
    """The user's turns of each conversation. With `intents`, every label must name one of them."""
    conversations = read_turns(path, Columns("text", "intent", str))
    try:
        return [_labelled(turns, intents) for turns in conversations]
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None


def _labelled(turns: Iterable[Turn], intents: Collection[str] | None) -> list[Labelled]:
    found: list[Labelled] = []
    topic: str | UnsetType | None = None
    for turn in turns:
        if turn.label is UNSET:
            found.append(Labelled(turn.text, None, scored=False))
            topic = UNSET
            continue
        intent = turn.label
        if intent is not None and intents is not None:
            intent = intent_named(intent, intents)
        opens = topic not in (intent, UNSET) if turn.opens is None else turn.opens
        found.append(Labelled(turn.text, intent, opens))
        topic = intent or topic
    return found


class Tally(Struct, frozen=True):
    requests: int
    accuracy: float | None


class Confusion(Struct, frozen=True):
    expected: str | None
    answered: str | None
    requests: int
    example: str


class Evaluation(Struct, frozen=True):
    requests: int
    accuracy: float
    engines: dict[str, Tally]
    """The requests that each engine answered, and under `none` those left without an intent."""
    rules_alone: float
    in_scope: Tally
    out_of_scope: Tally
    confusions: list[Confusion]
    threshold: float
    suggested_threshold: float | None
    accuracy_at_suggested: float | None
    also_examples: int
    """Requests that stand among the examples too, and so flatter the result."""
    openings: Tally
    follow_ups: Tally
    """Turns that keep the intent of an earlier one."""


class Case(NamedTuple):
    """A turn and its evidence, so that trying a threshold encodes nothing again."""

    row: Labelled
    evidence: Evidence
    verdict: Verdict | None = None


Answered = list[tuple[Labelled, Answer]]


def cases_of(turns: Sequence[Labelled], classifier: Classifier) -> list[Case]:
    cases = []
    for turn in turns:
        evidence = classifier.evidence(classifier.book.read_now(turn.text, classifier.is_word))
        cases.append(Case(turn, _trimmed(evidence) if len(turns) == 1 else evidence))
    return cases


def replay(
    cases: Iterable[Case], book: Rulebook, threshold: float
) -> Iterator[tuple[Case, Answer, RecentIntent]]:
    """One conversation's answers, as a worker would give them to turns that come at once."""
    recent: list[RecentIntent] = []
    for case in cases:
        reading = case.evidence.reading
        topic = None if reading.message.closing else topic_of(recent[-RECENT:], 0, book.intents)
        answer = decide(case.evidence, threshold, topic)
        if case.verdict and answer.engine != "correction":
            answer = by_llm(case.verdict, answer, topic)
        aside = book.is_aside(answer, reading)
        recent.append(RecentIntent(*answer[:3], 0, answer.follow_up, aside))
        yield case, answer, recent[-1]


def evaluation_of(talks: Sequence[Sequence[Case]], book: Rulebook, threshold: float) -> Evaluation:
    answered = _answered(talks, book, threshold)
    by_engine: dict[str, Answered] = {
        e: [] for e in ("correction", "rules", "examples", "llm", "none")
    }
    confused: Counter[tuple[str | None, str | None]] = Counter()
    samples: dict[tuple[str | None, str | None], str] = {}
    for row, answer in answered:
        silent = answer.intent is None and answer.engine == "rules"
        by_engine["none" if silent else answer.engine].append((row, answer))
        if answer.intent != row.intent:
            confused[row.intent, answer.intent] += 1
            samples.setdefault((row.intent, answer.intent), row.text[:80])
    ruled = [[Case(case.row, Evidence(case.evidence.reading)) for case in talk] for talk in talks]
    local = [[case._replace(verdict=None) for case in talk] for talk in talks]
    suggested = _suggested(local, book, threshold)
    taught = {text.strip() for intent in book.intents.values() for text in intent.examples}
    in_scope = [(row, answer) for row, answer in answered if row.intent is not None]
    return Evaluation(
        requests=len(answered),
        accuracy=_accuracy(answered),
        engines={engine: _tally(some) for engine, some in by_engine.items() if some},
        rules_alone=_accuracy(_answered(ruled, book, threshold)),
        in_scope=_tally(in_scope),
        out_of_scope=_tally([(row, answer) for row, answer in answered if row.intent is None]),
        confusions=[Confusion(*k, n, samples[k]) for k, n in confused.most_common(_CONFUSIONS)],
        threshold=threshold,
        suggested_threshold=suggested,
        accuracy_at_suggested=None
        if suggested is None
        else _accuracy(_answered(talks, book, suggested)),
        also_examples=sum(row.text.strip() in taught for row, _ in answered),
        openings=_tally([(row, answer) for row, answer in in_scope if row.opens]),
        follow_ups=_tally([(row, answer) for row, answer in in_scope if not row.opens]),
    )


def _trimmed(evidence: Evidence) -> Evidence:
    """With no earlier turn, only the best intents and those that a rule names can matter."""
    matches, all_of = evidence.reading.matches, evidence.confidences
    best = nlargest(1 + RUNNERS_UP + len(matches.excluded), all_of, key=all_of.__getitem__)
    kept = {
        *best,
        *(name for name in all_of if evidence.intents[name].covers),
        *(each.intent for each in matches.candidates),
    }
    return evidence._replace(confidences={n: c for n, c in all_of.items() if n in kept})


def _answered(talks: Sequence[Sequence[Case]], book: Rulebook, threshold: float) -> Answered:
    replayed = (each for talk in talks for each in replay(talk, book, threshold))
    return [(case.row, answer) for case, answer, _ in replayed if case.row.scored]


def _tally(some: Answered) -> Tally:
    return Tally(len(some), _accuracy(some) if some else None)


def _accuracy(answered: Answered) -> float:
    return round(sum(row.intent == answer.intent for row, answer in answered) / len(answered), 4)


def _suggested(talks: Sequence[Sequence[Case]], book: Rulebook, current: float) -> float | None:
    cases = [case for talk in talks for case in talk if case.row.scored]
    if not any(case.evidence.confidences for case in cases):
        return None
    accuracies = {each: _accuracy(_answered(talks, book, each)) for each in (*_THRESHOLDS, current)}
    if any(case.row.intent is None for case in cases):
        return max(accuracies, key=lambda each: (accuracies[each], -abs(each - current)))
    # With nothing to refuse, never abstaining always wins; move only as far as is needed.
    enough = max(accuracies.values()) - _AFFORDABLE_LOSS
    good = [each for each in accuracies if accuracies[each] >= enough]
    return min(good, key=lambda each: abs(each - current))
