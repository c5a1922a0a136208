"""Seeing, fetching, choosing and trying the emotion workers' models."""

import asyncio
import time
from collections.abc import Callable
from pathlib import Path

import msgspec

from turnstream.client.base import BaseClient
from turnstream.client.routes import SLOW_SECONDS, route
from turnstream.contract.codec import encode
from turnstream.contract.errors import Unavailable
from turnstream.contract.models import (
    ModelPlan,
    ModelReport,
    ModelRequest,
    ModelsState,
    Trial,
    TrialRequest,
    TrialRequested,
)
from turnstream.emotion.models import plan as plans
from turnstream.emotion.models.presets import preset_or_same, profile_data, spec_of
from turnstream.log.shared import ABSENT

MODELS = "/api/emotion-analyzer/v1"
"""Where existing scripts expect the routes."""
_SETTLE_SECONDS = 15.0
_POLL_SECONDS = 0.05


class ModelsClient(BaseClient):
    """A `model` is a preset's id, `owner/name` on the hub, or a folder's absolute path."""

    @route(f"GET {MODELS}/state")
    async def models(self) -> ModelsState:
        """The models, how far each has been downloaded, and the one in use."""
        return plans.overview(await self._model_plan(), await self._model_reports())

    @route(f"POST {MODELS}/model/download", body=ModelRequest)
    async def download_model(self, model: str) -> ModelsState:
        """Ask every worker to fetch or mend `model`. Returns at once; `models` shows progress."""
        model = await self._model_id(model)
        if not any(each.id == model and each.downloaded for each in (await self.models()).models):
            plans.require_downloadable(spec_of(model))
        await self._change_plan(lambda plan: plans.with_download(plan, model, time.time()))
        return await self.models()

    @route(f"POST {MODELS}/model/select", body=ModelRequest, seconds=SLOW_SECONDS)
    async def select_model(self, model: str, *, profile: str | Path | None = None) -> ModelsState:
        """Score all later turns with `model`. A choice that no worker can load is taken back.

        `profile` is a shipped one's name or a TOML file, and is remembered for that model.
        """
        model = await self._model_id(model)
        data, before = profile_data(profile), await self._model_plan()
        reports = await self._model_reports()
        plans.require_usable(before, reports, model)
        if data is None:
            plans.require_loadable(before, reports, model)
        await self._change_plan(lambda plan: plans.with_selection(plan, model, time.time(), data))
        plan, reports = await self._settled()
        try:
            plans.require_loadable(plan, reports, model)
        except Unavailable:
            await self._change_plan(lambda plan: plans.without_selection(plan, model, before))
            await self._settled()
            raise
        return plans.overview(plan, reports)

    @route(f"DELETE {MODELS}/model/{{model}}")
    async def delete_model(self, model: str) -> ModelsState:
        """Remove `model` from every worker. A folder of your own is only taken off the list."""
        model = await self._model_id(model)
        plans.require_listed(await self._model_plan(), await self._model_reports(), model)
        await self._change_plan(lambda plan: plans.with_deletion(plan, model, time.time()))
        return plans.overview(*await self._settled())

    @route(f"POST {MODELS}/test", body=TrialRequest)
    async def try_model(self, text: str) -> Trial:
        """Score `text` with the model in use, and record nothing."""
        request = TrialRequested(text=text)
        if (await self.models()).active_model_id is None:
            raise Unavailable(
                "no emotion worker has a model loaded; `turnstream status` shows why",
                code="model_unavailable",
            )
        return (await self.log.publisher.request("turns", request)).reply_as(Trial)

    async def _model_id(self, name: str) -> str:
        """A preset's repository is that preset, unless it is already listed under its own name."""
        listed = plans.listed(await self._model_plan(), await self._model_reports())
        return name if name in listed else preset_or_same(name)

    async def _model_plan(self) -> ModelPlan:
        document = await self.log.shared.get(plans.PLAN_DOCUMENT)
        return plans.read_plan(document.data if document else None)

    async def _model_reports(self) -> list[ModelReport]:
        replicas = await self.log.leases.replicas("emotion")
        return [
            msgspec.convert(replica.health.details["models"], ModelReport)
            for replica in replicas
            if "models" in replica.health.details
        ]

    async def _change_plan(self, change: Callable[[ModelPlan], ModelPlan]) -> None:
        while True:
            version, data = await self.log.shared.get(plans.PLAN_DOCUMENT) or (ABSENT, None)
            changed = encode(change(plans.read_plan(data)))
            if await self.log.shared.put(plans.PLAN_DOCUMENT, changed, if_version=version):
                return

    async def _settled(self) -> tuple[ModelPlan, list[ModelReport]]:
        """The plan and the reports, once every worker has acted on it or too long has passed."""
        deadline = time.monotonic() + _SETTLE_SECONDS
        while time.monotonic() < deadline:
            version = await self.log.shared.version(plans.PLAN_DOCUMENT)
            replicas = await self.log.leases.replicas("emotion")
            if all(each.health.versions.get(plans.PLAN_DOCUMENT) == version for each in replicas):
                break
            await asyncio.sleep(_POLL_SECONDS)
        return await self._model_plan(), await self._model_reports()
