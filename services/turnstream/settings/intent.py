"""Settings of the intent service."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from msgspec import Meta

from turnstream.settings.core import Positive, Seconds, Share

PathName = Annotated[str, Meta(pattern=r"^[\w.-]{1,64}\Z")]


@dataclass(frozen=True, kw_only=True)
class IntentSettings:
    intent_mode: Literal["rules", "llm"] = "rules"
    intent_threshold: Share = 0.5
    intent_timeout: Annotated[float, Meta(ge=0.01, le=60)] = 2.0
    intent_llm_model: str | None = None
    intent_llm_timeout: Annotated[float, Meta(gt=0, le=300)] = 6.0
    intent_llm_in_stream: bool = False
    intent_llm_paths: dict[PathName, bool] = field(default_factory=dict)
    intent_llm_concurrency: Positive = 64
    intent_breaker_pause: Seconds = 30.0
    intent_shadow_rate: Share = 0.0
