"""`turnstream model train`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter, validators

from turnstream.cli.common import console, errors
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.settings import load_settings

if TYPE_CHECKING:
    from turnstream.emotion.training.run import Progress


def train(
    file: Path | None = None,
    /,
    *,
    data: Path | None = None,
    out: Path = Path("emotion-model"),
    seed: Annotated[int, Parameter(validator=validators.Number(gte=0, lt=2**32))] = 0,
) -> None:
    """Train an emotion model on your labelled file, on the public sets, or on both.

    Parameters
    ----------
    file
        CSV, TSV or JSON Lines of `text` and `label` or `labels`. Without --data, training
        starts from the built-in model.
    data
        The folder of public sets that the built-in model is made from. This takes over an hour.
    out
        The folder for the model. A stopped run goes on from its last finished stage there.
    seed
        The same data and seed give the same model on the same machine.
    """
    from turnstream.emotion.labelled import read_labelled

    if file is None and data is None:
        raise InvalidInput("give a labelled file, or --data with the folder of the public sets")
    if data and not data.is_dir():
        raise InvalidInput(f"--data {data} is not a folder; a labelled file goes without a flag")
    own = read_labelled(file) if file else []
    if not find_spec("torch"):
        raise Unavailable("training needs the train extra: pip install 'turnstream[train]'")
    from turnstream.emotion.training.run import train_model

    settings = load_settings()
    with _progress() as progress:
        train_model(
            out,
            data=data,
            own=own,
            model_dir=settings.model_dir,
            seed=seed,
            threads=settings.threads or 1,
            progress=progress,
        )
    folder = shlex.quote(str(out.resolve()))
    console.print(
        f"wrote {folder}\n"
        f"measure it: turnstream eval emotion OTHER_FILE --model {folder}\n"
        f"use it:     turnstream model select {folder}",
        soft_wrap=True,
    )


@contextmanager
def _progress() -> Iterator["Progress"]:
    """A bar for each stage in a terminal, and a line for each tenth of it anywhere else."""
    from rich import progress

    bars = progress.Progress(console=errors, disable=not errors.is_terminal)
    tasks: dict[str, progress.TaskID] = {}
    tenths: dict[str, int] = {}

    def show(stage: str, done: float) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(f"training on {stage}", total=1)
            bars.start()
        bars.update(tasks[stage], completed=done)
        if bars.disable and tenths.get(stage) != int(done * 10):
            tenths[stage] = int(done * 10)
            errors.print(f"training on {stage}: {done:.0%}")

    try:
        yield show
    finally:
        bars.stop()
