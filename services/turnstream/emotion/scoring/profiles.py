"""Profiles: data that maps a model's labels to the seven dimensions."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta, Struct
from numpy.typing import NDArray

from turnstream.contract.emotion import DIMENSIONS
from turnstream.contract.errors import InvalidInput
from turnstream.inputs.files import read_toml

_FOLDER = Path(__file__).parents[1] / "assets" / "profiles"
PROFILES = tuple(sorted(path.stem for path in _FOLDER.glob("*.toml")))

Weight = Annotated[float, Meta(gt=0, le=1)]
Vector = NDArray[np.float32]


class Profile(Struct, frozen=True, forbid_unknown_fields=True):
    """A dimension is the highest of its labels, each times its weight. One left out is 0."""

    name: str
    activation: Literal["sigmoid", "softmax"]
    dimensions: dict[str, list[str] | dict[str, Weight]]

    def __post_init__(self) -> None:
        if unknown := sorted(set(self.dimensions) - set(DIMENSIONS)):
            raise ValueError(f"{unknown[0]!r} is no dimension; use {', '.join(DIMENSIONS)}")
        if not any(self.dimensions.values()):
            raise ValueError("[dimensions] names no label")

    def probabilities(self, logits: Vector) -> Vector:
        total = np.logaddexp(logits, 0) if self.activation == "sigmoid" else _log_sum(logits)
        return np.asarray(np.exp(logits - total), np.float32)

    def reader(self, labels: Sequence[str]) -> Callable[[Vector], Vector]:
        """From the logits of a model with these labels to scores, in the order of DIMENSIONS."""
        columns = {label.casefold(): column for column, label in enumerate(labels)}
        weights = np.zeros((len(DIMENSIONS), len(labels)), np.float32)
        for dimension, group in self.dimensions.items():
            for label in group:
                if label.casefold() not in columns:
                    raise InvalidInput(
                        f"profile {self.name} needs the label {label!r}, but the model has "
                        f"{', '.join(labels)}; choose or write a profile for those"
                    )
                weight = group[label] if isinstance(group, dict) else 1.0
                weights[DIMENSIONS.index(dimension), columns[label.casefold()]] = weight
        return lambda logits: (weights * self.probabilities(logits)).max(axis=1)


def load_profile(name_or_path: str | Path) -> Profile:
    """One of PROFILES, or a TOML file of the same form, which is named after the file."""
    path = _FOLDER / f"{name_or_path}.toml" if name_or_path in PROFILES else Path(name_or_path)
    if not path.suffix and not path.exists():
        raise InvalidInput(
            f"there is no profile {name_or_path}; use {', '.join(PROFILES)} or a TOML file"
        )
    try:
        return msgspec.convert({"name": path.stem, **read_toml(path)}, Profile)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{path} is not a profile: {error}") from None


def _log_sum(logits: Vector) -> float:
    return float(np.logaddexp.reduce(logits))
