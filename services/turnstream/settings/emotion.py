"""How turns fold into a mood."""

from dataclasses import dataclass

from turnstream.settings.core import Share


@dataclass(frozen=True, kw_only=True)
class EmotionSettings:
    emotion_threshold: Share = 0.2
    emotion_decay: Share = 0.85
    emotion_step: Share = 0.25
    emotion_cap: Share = 1.0
