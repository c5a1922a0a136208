"""How well dominant dimensions agree with labels."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec import Struct

from turnstream.contract.emotion import DIMENSIONS


class DimensionQuality(Struct, frozen=True):
    precision: float
    recall: float
    f1: float
    rows: int


class Evaluation(Struct, frozen=True):
    model: str
    rows: int
    accuracy: float
    macro_f1: float  # over the dimensions that some row is labelled with
    dimensions: dict[str, DimensionQuality]
    confusions: dict[str, dict[str, int]]  # label, then answer, then how often


def evaluation_of(model: str, answers: Iterable[tuple[Sequence[str], str]]) -> Evaluation:
    """Takes each row's labels and the answer given, which is right if it is any of them."""
    pairs = Counter(
        (answer if answer in labels else labels[0], answer) for labels, answer in answers
    )
    dimensions: dict[str, DimensionQuality] = {name: _quality(name, pairs) for name in DIMENSIONS}
    labelled = [quality.f1 for quality in dimensions.values() if quality.rows]
    return Evaluation(
        model=model,
        rows=pairs.total(),
        accuracy=_share(sum(pairs[name, name] for name in DIMENSIONS), pairs.total()),
        macro_f1=_share(sum(labelled), len(labelled)),
        dimensions=dimensions,
        confusions={
            label: {answer: pairs[label, answer] for answer in DIMENSIONS} for label in DIMENSIONS
        },
    )


def _quality(name: str, pairs: Counter[tuple[str, str]]) -> DimensionQuality:
    right = pairs[name, name]
    labelled = sum(pairs[name, answer] for answer in DIMENSIONS)
    answered = sum(pairs[label, name] for label in DIMENSIONS)
    return DimensionQuality(
        precision=_share(right, answered),
        recall=_share(right, labelled),
        f1=_share(2 * right, labelled + answered),
        rows=labelled,
    )


def _share(part: float, whole: int) -> float:
    return round(part / whole, 4) if whole else 0.0
