"""Emotion models: what operators ask for, what replicas report, and what scripts are told."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from turnstream.contract.emotion import Scores
from turnstream.contract.limits import check_text
from turnstream.contract.log import Request

BUILTIN = "builtin"

ModelId = Annotated[str, Meta(min_length=1, max_length=256)]
ProfileData = dict[str, Any]
"""A whole profile, since replicas share no disk from which to read its file."""


class Order(Struct, frozen=True):
    """The last thing asked about one model: to have it or to delete it, and when."""

    wanted: bool
    at: float
    profile: ProfileData | None = None


class ModelPlan(Struct, frozen=True):
    """Shared state that every emotion replica follows."""

    format: Literal[1] = 1
    selected: str | None = None
    orders: dict[str, Order] = {}


class Holding(Struct, frozen=True, omit_defaults=True):
    """One model on one replica."""

    size_bytes: int = 0
    percent: float | None = None
    error: str | None = None
    broken: bool = False
    obeyed: float = 0.0  # The time of the last order that the replica has taken up.
    damaged: bool = False
    needs_profile: bool = False


class ModelReport(Struct, frozen=True):
    """A replica's part of its heartbeat."""

    active: str | None = None
    wanted: str = BUILTIN
    falling_back: bool = False
    holdings: dict[str, Holding] = {}
    configured: str | None = None  # Its `emotion_model` setting.


class DownloadProgress(Struct, frozen=True):
    percent: float


class ModelInfo(Struct, frozen=True, rename="camel"):
    id: str
    source: str
    description: str
    license: str
    notice: str | None
    size_bytes: int
    mapping_profile: str
    downloaded: bool
    downloading: bool
    progress: DownloadProgress
    error: str | None
    needs_export: bool
    takes_over: bool = False
    """Once installed, it becomes the model in use although nobody has selected it."""
    damaged: bool = False
    """A worker could not load its files, and another download replaces them."""
    needs_profile: bool = False
    """No profile is known for its labels, so it can be selected only with one."""


class ModelsState(Struct, frozen=True, rename="camel"):
    active_model_id: str | None
    selected_model_id: str
    fallback_active: bool
    replicas: int
    models: list[ModelInfo]
    successor_model_id: str | None = None
    """What would score if the selected model were deleted. None for `builtin`, which cannot be."""


class ModelRequest(Struct, frozen=True):
    model: ModelId = field(name="id")


class TrialRequest(Struct, frozen=True):
    text: Annotated[str, Meta(min_length=1)]


class TrialRequested(Request, frozen=True, kw_only=True, tag="trial_requested"):
    """Asks a worker to score a text and to record nothing."""

    text: str

    def __post_init__(self) -> None:
        check_text("text", self.text)


class Trial(Struct, frozen=True, rename="camel"):
    scores: Scores
    model_id: str
    latency_ms: float
