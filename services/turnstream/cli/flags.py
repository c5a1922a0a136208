"""Any setting as a flag of any command."""

import os

from turnstream.contract.errors import InvalidInput
from turnstream.settings import PREFIX, SETTING_TYPES, parse_setting


def take_settings(arguments: list[str]) -> list[str]:
    """Moves them into the environment, where child processes see them too; returns the rest."""
    rest: list[str] = []
    remaining = arguments[::-1]
    while remaining:
        argument = remaining.pop()
        if argument == "--":
            return [*rest, argument, *reversed(remaining)]
        flag, equals, value = argument.partition("=")
        name = flag.removeprefix("--").replace("-", "_") if flag.startswith("--") else ""
        if SETTING_TYPES.get(name.removeprefix("no_")) is bool and not equals:
            value = "false" if name.startswith("no_") else "true"
            if value == "true" and remaining and remaining[-1] in ("true", "false"):
                value = remaining.pop()
            name = name.removeprefix("no_")
        elif name not in SETTING_TYPES and name != "config":
            rest.append(argument)
            continue
        elif not equals:
            if not remaining:
                raise InvalidInput(f"{flag} needs a value", code="invalid_setting")
            value = remaining.pop()
        if name != "config":
            parse_setting(name, value, flag)
        os.environ[PREFIX + name.upper()] = value
    return rest
