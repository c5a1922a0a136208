"""Routes of the emotion models, where existing scripts expect them."""

from litestar import delete, get, post

from turnstream.client import Client
from turnstream.contract.errors import NotFound
from turnstream.contract.models import ModelRequest, ModelsState, Trial, TrialRequest
from turnstream.emotion.models.presets import spec_of

_BASE = "/api/emotion-analyzer/v1"


@get(f"{_BASE}/state")
async def model_state(client: Client) -> ModelsState:
    """The models, how far each has been downloaded, and the one in use."""
    return await client.models()


@post(f"{_BASE}/model/download", status_code=202)
async def download_model(client: Client, data: ModelRequest) -> ModelsState:
    """Have every worker fetch a preset or a hub repository."""
    # Whoever reaches the gateway need not be someone who may look at the workers' disks.
    if spec_of(data.id).is_folder:
        raise NotFound(
            "a folder cannot be added over HTTP; run `turnstream model select FOLDER`",
            code="unknown_model",
        )
    return await client.download_model(data.id)


@post(f"{_BASE}/model/select", status_code=200)
async def select_model(client: Client, data: ModelRequest) -> ModelsState:
    """Score all later turns with a model that has been downloaded."""
    return await client.select_model(data.id)


@delete(f"{_BASE}/model/{{id:path}}", status_code=200)
async def delete_model(client: Client, id: str) -> ModelsState:
    """Remove a model from every worker."""
    # The path always arrives with one leading slash, which only a folder's id really has.
    known = {each.id for each in (await client.models()).models}
    return await client.delete_model(id if id in known else id.removeprefix("/"))


@post(f"{_BASE}/test", status_code=200)
async def try_model(client: Client, data: TrialRequest) -> Trial:
    """Score a text with the model in use, and record nothing."""
    return await client.try_model(data.text)


ROUTES = [model_state, download_model, select_model, delete_model, try_model]
