"""Settings of the skill router."""

from dataclasses import dataclass
from typing import Literal

from turnstream.settings.core import Seconds


@dataclass(frozen=True, kw_only=True)
class SkillsSettings:
    ranker: Literal["hybrid", "bigram"] = "hybrid"
    synonyms: tuple[tuple[str, ...], ...] = ()
    learning: bool = True
    llm_briefs: bool = False
    mcp_server_timeout: Seconds = 30.0
