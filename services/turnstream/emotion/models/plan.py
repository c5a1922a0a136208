"""Changing the model plan, and reading it together with what the replicas report. Pure."""

from collections.abc import Sequence

from msgspec.structs import replace

from turnstream.contract.codec import decode
from turnstream.contract.errors import Conflict, InvalidInput, NotFound, Unavailable
from turnstream.contract.models import (
    BUILTIN,
    DownloadProgress,
    Holding,
    ModelInfo,
    ModelPlan,
    ModelReport,
    ModelsState,
    Order,
    ProfileData,
)
from turnstream.emotion.models.presets import PREFERRED, PRESETS, ModelSpec, spec_of

PLAN_DOCUMENT = "emotion/models"
MAX_ADDED_MODELS = 100


def read_plan(data: bytes | None) -> ModelPlan:
    try:
        return decode(data or b"{}", ModelPlan)
    except InvalidInput:
        raise Unavailable(
            "the models were chosen by a newer turnstream; upgrade this one"
        ) from None


def listed(plan: ModelPlan, reports: Sequence[ModelReport] = ()) -> list[str]:
    """The presets, what was ordered, and what a replica has without an order."""
    ordered = (model for model, order in plan.orders.items() if order.wanted)
    held = {
        model for report in reports for model in report.holdings if _is_held(plan, reports, model)
    }
    wanted = {report.wanted for report in reports} - plan.orders.keys()
    return list(dict.fromkeys([*PRESETS, *ordered, *sorted(held | wanted)]))


def require_listed(plan: ModelPlan, reports: Sequence[ModelReport], model: str) -> None:
    if model not in (known := listed(plan, reports)):
        raise NotFound(
            f"there is no model {model!r}; choose one of {', '.join(known)}, "
            "or add it with `turnstream model download`",
            code="unknown_model",
        )


def profile_of(plan: ModelPlan, model: str) -> ProfileData | None:
    return plan.orders[model].profile if model in plan.orders else None


def require_downloadable(spec: ModelSpec) -> None:
    if spec.needs_export:
        raise Conflict(
            f"{spec.id} has no ONNX graph to download; run `turnstream model export {spec.id}`",
            code="needs_export",
        )


def require_deletable(spec: ModelSpec) -> None:
    if spec.id == BUILTIN:
        raise InvalidInput(f"{BUILTIN} cannot be deleted: every other model falls back to it")


def require_usable(plan: ModelPlan, reports: Sequence[ModelReport], model: str) -> None:
    """A model may be chosen once any replica has it; the others then fetch it."""
    require_listed(plan, reports, model)
    if model == BUILTIN:
        return
    if not _is_held(plan, reports, model):
        require_downloadable(spec_of(model))
        advice = f"run `turnstream model download {model}`" if reports else "start one"
        raise Conflict(f"no emotion worker has {model}; {advice}", code="not_downloaded")


def require_loadable(plan: ModelPlan, reports: Sequence[ModelReport], model: str) -> None:
    """Refuse a model that every replica which has it has failed to load."""
    held = [each for each in _holdings(plan, reports, model) if each.size_bytes]
    if held and all(each.broken for each in held):
        raise Unavailable(f"{held[0].error}", code="model_unavailable")


def with_download(plan: ModelPlan, model: str, now: float) -> ModelPlan:
    return _with_order(plan, model, Order(True, now, profile_of(plan, model)))


def with_selection(
    plan: ModelPlan, model: str, now: float, profile: ProfileData | None = None
) -> ModelPlan:
    order = plan.orders.get(model)
    if order is None or not order.wanted:
        # At time 0, since this asks nobody to fetch again what they already have.
        order = Order(True, now if order else 0.0)
    order = replace(order, profile=profile or order.profile)
    return replace(_with_order(plan, model, order), selected=model)


def without_selection(plan: ModelPlan, model: str, before: ModelPlan) -> ModelPlan:
    """Take back the choice of `model` and of its profile, unless another has been made since."""
    if plan.selected != model:
        return plan
    order = replace(plan.orders[model], profile=profile_of(before, model))
    return replace(_with_order(plan, model, order), selected=before.selected)


def with_deletion(plan: ModelPlan, model: str, now: float) -> ModelPlan:
    require_deletable(spec_of(model))
    selected = None if plan.selected == model else plan.selected
    return replace(_with_order(plan, model, Order(False, now)), selected=selected)


def overview(plan: ModelPlan, reports: Sequence[ModelReport]) -> ModelsState:
    """One view of all replicas. While they differ, it shows the one that is furthest behind."""
    wanted = plan.selected or max((each.wanted for each in reports), default=BUILTIN)
    actives = {each.active for each in reports if each.active}
    return ModelsState(
        active_model_id=min(actives - {wanted} or actives, default=None),
        selected_model_id=wanted,
        fallback_active=any(each.falling_back for each in reports),
        replicas=len(reports),
        models=[_info(plan, reports, spec_of(model)) for model in listed(plan, reports)],
        successor_model_id=_successor(plan, reports, wanted),
    )


def _defaults(plan: ModelPlan, reports: Sequence[ModelReport]) -> list[str]:
    """What is used while nothing is selected, best first."""
    deleted = {model for model, order in plan.orders.items() if not order.wanted}
    configured = {each.configured for each in reports if each.configured} - deleted
    return [*sorted(configured)[:1], PREFERRED]


def _is_held(plan: ModelPlan, reports: Sequence[ModelReport], model: str) -> bool:
    return any(each.size_bytes for each in _holdings(plan, reports, model))


def _successor(plan: ModelPlan, reports: Sequence[ModelReport], model: str) -> str | None:
    if model == BUILTIN:
        return None
    for other in _defaults(plan, reports):
        if other == BUILTIN or (other != model and _is_held(plan, reports, other)):
            return other
    return BUILTIN


def _takes_over(plan: ModelPlan, reports: Sequence[ModelReport], model: str) -> bool:
    is_default = plan.selected is None and _defaults(plan, reports)[0] == model != BUILTIN
    return is_default and not _is_held(plan, reports, model)


def _with_order(plan: ModelPlan, model: str, order: Order) -> ModelPlan:
    orders = {**plan.orders, model: order}
    added = orders.keys() - PRESETS.keys()
    if len(added) > MAX_ADDED_MODELS:
        deleted = [each for each in added if not orders[each].wanted]
        if not deleted:
            raise Conflict(f"{MAX_ADDED_MODELS} added models are the limit; delete one first")
        del orders[min(deleted, key=lambda each: orders[each].at)]
    return replace(plan, orders=orders)


def _holdings(plan: ModelPlan, reports: Sequence[ModelReport], model: str) -> list[Holding]:
    """What each replica has, counting an order that it has not seen yet as begun."""
    holdings = [report.holdings.get(model, Holding()) for report in reports]
    if (order := plan.orders.get(model)) is None:
        return holdings
    return [
        each
        if each.obeyed >= order.at
        else Holding(each.size_bytes, 0.0)
        if order.wanted
        else Holding()
        for each in holdings
    ]


def _slowest(percents: Sequence[float]) -> float:
    # Replicas that do share a disk wait at 0 for the one that downloads.
    return min(filter(None, percents), default=0.0)


def _info(plan: ModelPlan, reports: Sequence[ModelReport], spec: ModelSpec) -> ModelInfo:
    holdings = _holdings(plan, reports, spec.id)
    size = max((each.size_bytes for each in holdings), default=0)
    arriving = [each.percent for each in holdings if each.percent is not None]
    profile = profile_of(plan, spec.id)
    return ModelInfo(
        id=spec.id,
        source=spec.source,
        description=spec.description,
        license=spec.license,
        notice=spec.notice,
        size_bytes=size or spec.download_bytes,
        mapping_profile=profile["name"] if profile else spec.profile or "auto",
        downloaded=size > 0 and not arriving,
        downloading=bool(arriving),
        progress=DownloadProgress(_slowest(arriving) if arriving else 100.0 * bool(size)),
        error=next((each.error for each in holdings if each.error), None),
        needs_export=spec.needs_export and not size,
        takes_over=_takes_over(plan, reports, spec.id),
        damaged=any(each.damaged for each in holdings),
        needs_profile=any(each.needs_profile for each in holdings),
    )
