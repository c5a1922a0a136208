"""Settings of the skill router."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class SkillsSettings:
    pass
