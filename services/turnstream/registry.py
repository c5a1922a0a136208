"""The one list of services: the built-in three, then those that the `services` setting names."""

import pkgutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from turnstream.contract.errors import InvalidInput
from turnstream.contract.log import Event, Inbox
from turnstream.contract.relay import RELAY
from turnstream.emotion import fold as emotion
from turnstream.intent import fold as intent
from turnstream.log import Log
from turnstream.log.service import Service, ServiceDefinition, Spec
from turnstream.settings import Settings
from turnstream.skills import fold as skills


def _imported_late(target: str) -> Callable[[Settings, Log], Service]:
    """Only a worker pays for importing the models' libraries."""
    return lambda settings, log: pkgutil.resolve_name(target)(settings, log)


BUILT_IN = (
    ServiceDefinition(emotion.spec, _imported_late("turnstream.emotion.worker:EmotionService")),
    ServiceDefinition(skills.spec, _imported_late("turnstream.skills.worker:SkillsService")),
    ServiceDefinition(intent.spec, _imported_late("turnstream.intent.worker:IntentService")),
)


def services(settings: Settings) -> dict[str, ServiceDefinition]:
    """By name."""
    found: dict[str, ServiceDefinition] = {}
    inboxes: set[Inbox] = set()
    for definition in (*BUILT_IN, *map(_resolve, dict.fromkeys(settings.services))):
        spec = definition.spec(settings)
        if spec.name in (*found, RELAY, "report"):
            raise _invalid(f"the name `{spec.name}` is taken; give the service another")
        if spec.inbox in inboxes:
            raise _invalid(
                f"the inbox `{spec.inbox}` is taken; give `{spec.name}` one of its own, and list "
                "the events that it wants"
            )
        found[spec.name] = definition
        inboxes.add(spec.inbox)
    return found


def specs(settings: Settings) -> tuple[Spec, ...]:
    return tuple(definition.spec(settings) for definition in services(settings).values())


def inboxes_for(specs: Sequence[Spec], event: Event) -> list[Inbox]:
    """Of every service that takes the event. The first is the one that answers."""
    inboxes = [spec.inbox for spec in specs if isinstance(event, spec.events)]
    if not inboxes:
        raise InvalidInput(f"no service takes a {type(event).__name__}; add one to `services`")
    return inboxes


def _resolve(target: str) -> ServiceDefinition:
    # Last, so that a file in the working folder never hides an installed module.
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        definition = pkgutil.resolve_name(target)
    except (ImportError, AttributeError, ValueError) as error:
        advice = 'name it as "my_package:SERVICE", and install that package'
        raise _invalid(f"cannot import {target!r} ({error}); {advice}") from None
    if not isinstance(definition, ServiceDefinition):
        raise _invalid(f"{target!r} is not a turnstream.service.ServiceDefinition")
    return definition


def _invalid(cause: str) -> InvalidInput:
    return InvalidInput(f"`services`: {cause}", code="invalid_setting")
