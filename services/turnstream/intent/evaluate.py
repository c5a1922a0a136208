"""How well a set of intents does on a user's labelled file, and at which threshold."""

from collections import Counter
from collections.abc import Collection, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from turnstream.contract.errors import InvalidInput
from turnstream.contract.limits import check_text
from turnstream.files import read_rows
from turnstream.intent.examples import Examples
from turnstream.intent.local import Answer, Rulebook, by_examples, by_rules
from turnstream.intent.prompt import Verdict
from turnstream.text import fold_text

_THRESHOLDS = [step / 50 for step in range(50)]
_AFFORDABLE_LOSS = 0.01
_CONFUSIONS = 10


class Labelled(Struct, frozen=True):
    text: str
    intent: str | None

    def __post_init__(self) -> None:
        check_text("text", self.text)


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


class Case(NamedTuple):
    """A request's possible answers, so that trying a threshold encodes nothing again."""

    row: Labelled
    ruled: Answer
    learned: Answer | None
    verdict: Verdict | None = None

    def answer(self, threshold: float) -> Answer:
        if self.verdict:
            return self.ruled.overruled(*self.verdict, "llm")
        return self.learned if self.learned and self.learned.confidence >= threshold else self.ruled


def read_labelled(path: Path, intents: Collection[str]) -> list[Labelled]:
    rows = read_rows(path, Labelled)
    if not rows:
        raise InvalidInput(f'{path} is empty; add lines such as {{"text": "hi", "intent": null}}')

    def intent_of(label: str | None) -> str | None:
        if label is None or label in intents:
            return label
        plain = fold_text(label).strip()
        alike = [name for name in intents if fold_text(name) == plain]
        if len(alike) == 1:
            return alike[0]
        nearest = get_close_matches(plain, list(intents), n=1)
        advice = f"did you mean {nearest[0]!r}?" if nearest else "pass --intents, or use null"
        raise InvalidInput(f"{path}: the label {label[:40]!r} is no intent; {advice}")

    return [replace(row, intent=intent_of(row.intent)) for row in rows]


def case_of(row: Labelled, book: Rulebook, examples: Examples | None) -> Case:
    matches = book.rules.match(row.text)
    if examples is None or matches.sure:
        return Case(row, by_rules(matches), None)
    return Case(row, by_rules(matches), by_examples(matches, examples.confidences(row.text), 0))


def evaluation_of(cases: Sequence[Case], book: Rulebook, threshold: float) -> Evaluation:
    def tally(some: Sequence[Case]) -> Tally:
        return Tally(len(some), _accuracy(some, threshold) if some else None)

    by_engine: dict[str, list[Case]] = {"rules": [], "examples": [], "llm": [], "none": []}
    confused: Counter[tuple[str | None, str | None]] = Counter()
    samples: dict[tuple[str | None, str | None], str] = {}
    for case in cases:
        answer = case.answer(threshold)
        by_engine[answer.engine if answer.intent or case.verdict else "none"].append(case)
        if answer.intent != case.row.intent:
            confused[case.row.intent, answer.intent] += 1
            samples.setdefault((case.row.intent, answer.intent), case.row.text[:80])
    suggested = _suggested([case._replace(verdict=None) for case in cases], threshold)
    taught = {text.strip() for intent in book.intents.values() for text in intent.examples}
    return Evaluation(
        requests=len(cases),
        accuracy=_accuracy(cases, threshold),
        engines={engine: tally(some) for engine, some in by_engine.items() if some},
        rules_alone=round(sum(c.ruled.intent == c.row.intent for c in cases) / len(cases), 4),
        in_scope=tally([case for case in cases if case.row.intent is not None]),
        out_of_scope=tally([case for case in cases if case.row.intent is None]),
        confusions=[Confusion(*k, n, samples[k]) for k, n in confused.most_common(_CONFUSIONS)],
        threshold=threshold,
        suggested_threshold=suggested,
        accuracy_at_suggested=None if suggested is None else _accuracy(cases, suggested),
        also_examples=sum(case.row.text.strip() in taught for case in cases),
    )


def _accuracy(cases: Sequence[Case], threshold: float) -> float:
    return round(sum(c.answer(threshold).intent == c.row.intent for c in cases) / len(cases), 4)


def _suggested(cases: Sequence[Case], current: float) -> float | None:
    if not any(case.learned for case in cases):
        return None
    accuracies = {each: _accuracy(cases, each) for each in (*_THRESHOLDS, current)}
    if any(case.row.intent is None for case in cases):
        return max(accuracies, key=lambda each: (accuracies[each], -abs(each - current)))
    # With nothing to refuse, never abstaining always wins; move only as far as is needed.
    enough = max(accuracies.values()) - _AFFORDABLE_LOSS
    good = [each for each in accuracies if accuracies[each] >= enough]
    return min(good, key=lambda each: abs(each - current))
