"""The shared document that holds the intents in force. Without one, the defaults are."""

from collections.abc import Mapping

from msgspec import Struct

from turnstream.contract.codec import decode, encode
from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import Intent, IntentSet
from turnstream.contract.log import VERSION
from turnstream.intent.file import check_intents, default_intents
from turnstream.intent.local import Rulebook
from turnstream.log import Log
from turnstream.log.shared import Document

INTENTS_DOCUMENT = "intent/intents"
DEFAULTS_VERSION = "defaults"


class _Versioned(Struct):
    v: int = VERSION


def document_of(intents: Mapping[str, Intent]) -> tuple[bytes, Mapping[str, Intent]]:
    """The bytes to store, and the intents as a worker will read them."""
    try:
        data = encode(IntentSet(dict(intents)))
    except (TypeError, UnicodeError) as error:
        raise InvalidInput(f"the intents cannot be stored: {error}") from None
    stored = decode(data, IntentSet).intents
    check_intents(stored)
    return data, stored


async def intents_in_force(log: Log) -> IntentSet:
    return _intents_in(await log.shared.get(INTENTS_DOCUMENT))


def rulebook_of(document: Document | None) -> Rulebook:
    found = _intents_in(document)
    return Rulebook(found.intents, str(found.version))


def _intents_in(document: Document | None) -> IntentSet:
    if document is None:
        return IntentSet(dict(default_intents()), version=DEFAULTS_VERSION)
    if decode(document.data, _Versioned).v > VERSION:
        raise InvalidInput("the intents were synced by a newer release; upgrade, or sync again")
    return IntentSet(decode(document.data, IntentSet).intents, version=document.version)
