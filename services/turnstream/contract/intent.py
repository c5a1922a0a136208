"""What the intent service is given and what it answers."""

from typing import Literal

from msgspec import Struct

Engine = Literal["rules", "examples", "llm"]


class Intent(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """One `[intents.NAME]` table of an intents file."""

    description: str = ""
    keywords: tuple[str, ...] = ()
    hints: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()
    capabilities: tuple[str, ...] = ()


class Candidate(Struct, frozen=True):
    intent: str
    confidence: float
