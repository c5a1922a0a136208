"""`turnstream eval emotion`. It scores in this process, so it needs no Redis."""

from pathlib import Path

import msgspec
from rich.progress import track

from turnstream.cli.common import Json, console, counted, errors, print_json, print_table
from turnstream.contract.emotion import DIMENSIONS
from turnstream.emotion.evaluate import Evaluation, evaluation_of
from turnstream.emotion.labelled import read_labelled
from turnstream.emotion.models.disk import local_model
from turnstream.emotion.scoring.profiles import load_profile
from turnstream.settings import load_settings


def evaluate(
    file: Path, /, *, model: str | None = None, profile: str | None = None, json: Json = False
) -> None:
    """Accuracy, F1 and confusions of the dominant dimension.

    Parameters
    ----------
    file
        CSV, TSV or JSON Lines of `text` and `label`, or `labels` where more than one is right.
    model
        A preset, a folder or `owner/name`. By default, this machine's default model.
    profile
        A shipped profile or a TOML file. By default, the model's own.
    """
    rows = read_labelled(file)
    mapping = msgspec.to_builtins(load_profile(profile)) if profile else None
    loaded = local_model(load_settings(), model, mapping)
    shown = track(rows, "scoring", console=errors, transient=True, disable=not errors.is_terminal)
    answers = ((row.dimensions, loaded.scorer.score(row.text).dominant) for row in shown)
    (print_json if json else _print)(evaluation_of(loaded.id, answers))


def _print(result: Evaluation) -> None:
    console.print(
        f"{result.accuracy:.1%} of {counted(result.rows, 'text')} right, "
        f"macro-F1 {result.macro_f1:.3f}, with {result.model}\n"
    )
    labelled = {name: quality for name, quality in result.dimensions.items() if quality.rows}
    print_table(
        ("label", "texts", "precision", "recall", "F1"),
        (
            (name, each.rows, f"{each.precision:.3f}", f"{each.recall:.3f}", f"{each.f1:.3f}")
            for name, each in labelled.items()
        ),
    )
    console.print("\nconfusions: a row for each label, a column for each answer\n")
    print_table(
        ("label", *DIMENSIONS), ((name, *result.confusions[name].values()) for name in labelled)
    )
