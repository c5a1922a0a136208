"""A service of your own: it flags turns that hold an email address or a phone number.

Run it with `turnstream up --services examples.contacts:SERVICE`. docs/services.md explains it.
"""

import re

from msgspec import Struct

from turnstream.contract.emotion import TurnStopped
from turnstream.contract.log import Record
from turnstream.service import Count, Fold, Marks, Moment, Outcome, Service, ServiceDefinition, Spec

# Every repeat is bounded, so a long text takes time in proportion to its length.
PATTERNS = {
    "email": re.compile(r"[\w.+-]@[a-z0-9-]{1,63}(?:\.[a-z0-9-]{1,63}){0,5}\.[a-z]{2}", re.I),
    "phone": re.compile(
        r"(?<![0-9.])(?:"
        r"\+[0-9](?:[ ()-]{0,2}[0-9]){7,14}"  # with a country code
        r"|1[3-9][0-9](?:[ -]?[0-9]{4}){2}"  # a Chinese mobile
        r"|\(?[0-9]{3}\)?[ -][0-9]{3}-[0-9]{4}"  # North American
        r")(?![0-9])"
    ),
}


class ContactFound(Record, frozen=True, kw_only=True, tag="contact_found"):
    """It says what kind of detail was found, and never the detail itself."""

    role: str
    kind: str


class Contacts(Struct, frozen=True):
    email: int = 0
    phone: int = 0


def fold(seen: Contacts, found: ContactFound) -> Contacts:
    return Contacts(seen.email + (found.kind == "email"), seen.phone + (found.kind == "phone"))


def marks(found: ContactFound, seen: Contacts) -> Marks | None:
    """Users may give their own details, but an assistant that gives some out is in trouble."""
    return Marks(signs={"leaked_contact": 0.6}) if found.role == "assistant" else None


SPEC = Spec(
    name="contacts",
    inbox="contacts",
    events=(TurnStopped,),
    records=(ContactFound,),
    session=Fold(version=1, initial=Contacts(), step=fold),
    counts=lambda found: [Count("contacts:found", found.kind)],
    marks=marks,
)


class ContactsService(Service):
    spec = SPEC

    async def handle(self, event: TurnStopped, state: Contacts, moment: Moment) -> Outcome:
        kinds = [kind for kind, pattern in PATTERNS.items() if pattern.search(event.text)]
        return Outcome([ContactFound(role=event.role, kind=kind) for kind in kinds])


SERVICE = ServiceDefinition(
    spec=lambda settings: SPEC, worker=lambda settings, log: ContactsService()
)
