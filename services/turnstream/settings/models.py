"""Settings of the emotion models."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    emotion_model: str | None = None
