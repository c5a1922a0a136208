"""`turnstream model train`."""

import shlex
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from turnstream.cli.common import console, errors
from turnstream.contract.errors import InvalidInput, Unavailable
from turnstream.settings import load_settings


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
        The folder of public sets that the built-in model is made from. This takes 45 minutes.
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

    settings, told = load_settings(), set()

    def progress(stage: str, done: float) -> None:
        if (line := f"training on {stage}: {int(done * 10) * 10}%") not in told:
            told.add(line)
            errors.print(line)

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
