"""Every setting, and where its value comes from: flags, then variables, then turnstream.toml."""

import difflib
import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, get_type_hints

import msgspec

from turnstream.contract.errors import InvalidInput
from turnstream.contract.validation import explain
from turnstream.inputs.files import read_toml
from turnstream.settings.core import CoreSettings
from turnstream.settings.emotion import EmotionSettings
from turnstream.settings.gateway import GatewaySettings
from turnstream.settings.hosts import HostSettings
from turnstream.settings.intent import IntentSettings
from turnstream.settings.models import ModelSettings
from turnstream.settings.relay import RelaySettings
from turnstream.settings.skills import SkillsSettings
from turnstream.settings.trouble import TroubleSettings

PREFIX = "TURNSTREAM_"
CONFIG_VARIABLE = PREFIX + "CONFIG"


@dataclass(frozen=True, kw_only=True)
class Settings(
    CoreSettings,
    GatewaySettings,
    EmotionSettings,
    ModelSettings,
    SkillsSettings,
    IntentSettings,
    HostSettings,
    RelaySettings,
    TroubleSettings,
):
    """The defaults, and what was passed. `load_settings` also reads the environment."""


SETTING_TYPES: Mapping[str, Any] = get_type_hints(Settings, include_extras=True)


def load_settings(base: Settings | None = None, /, **given: Any) -> Settings:
    """`given` wins over `base`, or else over TURNSTREAM_* variables, which win over the file."""
    found = [] if base else _configured()
    found += [(name, value, f"`{name}`") for name, value in given.items() if value is not None]
    values = {name: parse_setting(name, value, origin) for name, value, origin in found}
    return replace(base or Settings(), **values)


def _configured() -> list[tuple[str, Any, str]]:
    """Each name and value, and where it is written."""
    named = os.environ.get(CONFIG_VARIABLE)
    file = Path(named or "turnstream.toml")
    in_file = read_toml(file) if named or file.exists() else {}
    return [(name, value, f"`{name}` in {file}") for name, value in in_file.items()] + [
        (variable.removeprefix(PREFIX).lower(), value, variable)
        for variable, value in os.environ.items()
        if variable.startswith(PREFIX) and variable != CONFIG_VARIABLE and value
    ]


def parse_setting(name: str, value: Any, origin: str) -> Any:
    if name not in SETTING_TYPES:
        nearest = difflib.get_close_matches(name.lower(), SETTING_TYPES, n=1)
        advice = f"did you mean `{nearest[0]}`?" if nearest else "docs/settings.md lists them"
        raise InvalidInput(f"{origin} is not a setting; {advice}", code="invalid_setting")
    kind = SETTING_TYPES[name]
    try:
        if isinstance(value, str) and _is_collection(kind):
            value = _parse_collection(value)
        return msgspec.convert(value, kind, strict=False, dec_hook=_to_path)
    except msgspec.ValidationError as error:
        cause = explain(str(error), kind, name)
        raise InvalidInput(f"{origin} is not valid: {cause}", code="invalid_setting") from None
    except msgspec.DecodeError as error:
        raise InvalidInput(f"{origin} is not valid: {error}", code="invalid_setting") from None


def _is_collection(kind: Any) -> bool:
    described = msgspec.inspect.type_info(kind)
    return isinstance(described, msgspec.inspect.CollectionType | msgspec.inspect.DictType)


def _parse_collection(text: str) -> Any:
    if text.lstrip().startswith(("[", "{")):
        return msgspec.json.decode(text)
    return [part.strip() for part in text.split(",") if part.strip()]


def _to_path(_: type, value: Any) -> Path:
    return Path(value).expanduser()
