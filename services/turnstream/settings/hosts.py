"""Settings of how hosts connect."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta

from turnstream.settings.intent import PathName


@dataclass(frozen=True, kw_only=True)
class HostSettings:
    hook_timeout: Annotated[float, Meta(ge=0.05, le=60)] = 0.3
    hook_intent_path: PathName = "stream"
    hook_scores_user: bool = True
    mcp_timeout: Annotated[float, Meta(ge=0.05, le=600)] = 3.0
    autostart: bool = True
