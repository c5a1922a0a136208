"""Commands on emotion models: through the workers if any are running, else on this machine."""

import asyncio
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter
from rich.progress import Progress

from turnstream.cli.common import Json, console, errors, plain, print_json, print_table
from turnstream.client import Client
from turnstream.contract.emotion import DIMENSIONS
from turnstream.contract.errors import NotFound, Unavailable
from turnstream.contract.models import BUILTIN, ModelInfo, ModelsState
from turnstream.emotion.models.disk import ModelDisk, local_model, local_state
from turnstream.emotion.models.presets import (
    PREFERRED,
    PRESETS,
    ModelSpec,
    profile_data,
    spec_typed,
)
from turnstream.models.build import build_encoder
from turnstream.models.hub import remove_base_model
from turnstream.settings import load_settings

app = App(
    name="model",
    help="List, download, select and train emotion models.",
    help_epilogue="MODEL is a preset's id, a folder, or a hub repository as owner/name.",
)
app.command(
    "turnstream.cli.models.train:train",
    name="train",
    help="Train the built-in model again, with your own labelled file if you have one.",
)

ProfileName = Annotated[
    str | None,
    Parameter(help="What maps the model's labels to the dimensions: a name, or a TOML file."),
]

_POLL_SECONDS = 0.25


@app.command(name="list")
async def list_(*, json: Json = False) -> None:
    """The models, which of them are here, and the one in use."""
    async with Client() as client:
        state = await _state(client)
    if json:
        print_json(state)
        return
    rows = (
        (each.id, _status(state, each), _size(each), each.license, each.description)
        for each in state.models
    )
    print_table(("model", "state", "size", "licence", "about"), rows)
    console.print()
    for remark in _remarks(state):
        console.print(plain(remark), soft_wrap=True)


@app.command
async def download(model: str, /, *, json: Json = False) -> None:
    """Fetch a model, or mend a damaged one."""
    spec = _named(model)
    async with Client() as client:
        state = await _state(client)
        info = _find(state, spec.id)
        if info and info.takes_over:
            errors.print(f"note: {_takeover(spec.id)}", soft_wrap=True)
        if state.replicas:
            await _download_on_workers(client, spec)
            done = f"every worker has {spec.id}"
        else:
            folder = ModelDisk(client.settings.model_dir).download(spec)
            done = f"{spec.id} is in {folder}"
        await _report(client, done, json)


@app.command
async def select(model: str, /, *, profile: ProfileName = None, json: Json = False) -> None:
    """Score all later turns with a model, on every worker."""
    spec = _named(model)
    async with Client() as client:
        if not (await _state(client)).replicas:
            raise Unavailable(
                "no emotion worker is running; start `turnstream up`, "
                "or name the model in the setting `emotion_model`"
            )
        if spec.is_folder:
            await _download_on_workers(client, spec)
        state = await client.select_model(spec.id, profile=profile)
        waiting = "" if state.active_model_id == spec.id else "; some workers do not have it yet"
        await _report(client, f"selected {spec.id}{waiting}", json)


@app.command
async def delete(model: str, /, *, json: Json = False) -> None:
    """Remove a model. A folder of your own is only taken off the list."""
    spec = spec_typed(model)
    async with Client() as client:
        before = await _state(client)
        if before.replicas:
            await client.delete_model(spec.id)
        else:
            disk = ModelDisk(client.settings.model_dir)
            if spec.id not in (known := (*PRESETS, *disk.added())):
                raise NotFound(
                    f"there is no model {spec.id!r} here; choose one of {', '.join(known)}",
                    code="unknown_model",
                )
            disk.delete(spec)
        done = "is off the list; its files are untouched" if spec.is_folder else "is deleted"
        if spec.id == before.selected_model_id:
            done += f"; {before.successor_model_id} takes its place"
        await _report(client, f"{spec.id} {done}", json)


@app.command
async def test(
    text: str, /, *, model: str | None = None, profile: ProfileName = None, json: Json = False
) -> None:
    """Score a text, and record nothing.

    Parameters
    ----------
    model
        A model on this machine, in place of the one in use.
    """
    async with Client() as client:
        if model is None and profile is None and (await _state(client)).replicas:
            trial = await client.try_model(text)
        else:
            name = model and _named(model).id
            trial = local_model(client.settings, name, profile_data(profile)).trial(text)
    if json:
        print_json(trial)
        return
    summary = f"{trial.scores.dominant} ({plain(trial.model_id)}, {trial.latency_ms:.0f} ms)"
    console.print(summary, style="bold", soft_wrap=True)
    for dimension in DIMENSIONS:
        console.print(f"  {dimension:9}{trial.scores[dimension]:.2f}")


@app.command
def export(model: str, /, *, out: Path | None = None) -> None:
    """Make an INT8 ONNX model of a transformers classifier. Needs the train extra.

    Parameters
    ----------
    out
        A new folder for it. Without this it goes into model_dir, under its own name.
    """
    spec = _named(model)
    folder = ModelDisk(load_settings().model_dir).export(spec, out and out.expanduser().resolve())
    console.print(f"exported to {plain(folder)}", soft_wrap=True)
    console.print(f"use it: turnstream model select {plain(out or spec.id)}", soft_wrap=True)


@app.command
def prepare(*models: str, slim: Annotated[bool, Parameter(negative=())] = False) -> None:
    """Build what all three services need into model_dir, for an image or for offline use.

    Parameters
    ----------
    models
        Further emotion models to download.
    slim
        Remove the base weights afterwards. Only training and rebuilding need them.
    """
    settings = load_settings()
    disk = ModelDisk(settings.model_dir)
    specs = [_named(name) for name in (BUILTIN, *models, settings.emotion_model) if name]
    build_encoder(settings.model_dir)
    for spec in specs:
        disk.download(spec)
    if slim:
        remove_base_model(settings.model_dir)
    console.print(f"the models are ready in {plain(settings.model_dir)}", soft_wrap=True)


def _named(model: str) -> ModelSpec:
    spec = spec_typed(model)
    if spec.notice:
        errors.print(f"note: {spec.notice}")
    return spec


async def _state(client: Client) -> ModelsState:
    """The workers', or with no `replicas` this machine's. A Redis that was named must answer."""
    try:
        if (state := await client.models()).replicas:
            return state
    except Unavailable:
        if client.settings.redis_url:
            raise
    return local_state(client.settings)


async def _report(client: Client, done: str, json: bool) -> None:
    if json:
        print_json(await _state(client))
    else:
        console.print(plain(done), soft_wrap=True)


async def _download_on_workers(client: Client, spec: ModelSpec) -> None:
    state = await client.download_model(spec.id)
    with Progress(console=errors, transient=True, disable=not errors.is_terminal) as bar:
        task = bar.add_task("downloading")
        while (info := _find(state, spec.id)) and info.downloading:
            bar.update(task, completed=info.progress.percent)
            await asyncio.sleep(_POLL_SECONDS)
            state = await client.models()
    if info is None or not info.downloaded:
        cause = info and info.error
        raise Unavailable(cause or "the download was interrupted; start it again")


def _find(state: ModelsState, model: str) -> ModelInfo | None:
    return next((each for each in state.models if each.id == model), None)


def _status(state: ModelsState, model: ModelInfo) -> str:
    if model.downloading:
        return f"downloading, {model.progress.percent:.0f}%"
    if model.id == state.active_model_id:
        return "in use"
    if model.needs_profile:
        return "needs a profile"
    if model.error:
        return "failed"
    if model.downloaded:
        return "downloaded"
    return "needs export" if model.needs_export else "not downloaded"


def _size(model: ModelInfo) -> str:
    return f"{model.size_bytes / 1e6:,.0f} MB" if model.size_bytes else ""


def _takeover(model: str) -> str:
    return (
        f"{model} will take over once it is installed; "
        f"to prevent that, run `turnstream model select {BUILTIN}`"
    )


def _remarks(state: ModelsState) -> list[str]:
    remarks = [each.error for each in state.models if each.error]
    arriving = (each for each in state.models if each.downloading or each.error)
    remarks += [f"{_takeover(each.id)}." for each in arriving if each.takes_over]
    if state.fallback_active:
        remarks.append(f"{BUILTIN} is standing in for {state.selected_model_id}.")
    if not state.replicas:
        remarks.append(
            f"No emotion worker is running; one would start with {state.selected_model_id}."
        )
    if not any(each.downloaded for each in state.models if each.id == PREFERRED):
        remarks.append(f"Get {PREFERRED} with `turnstream model download {PREFERRED}`.")
    return remarks + [f"{spec.notice}." for spec in PRESETS.values() if spec.notice]
