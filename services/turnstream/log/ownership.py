"""Which counted fields were made from one user's words, so that erasing the user finds them.

The note is a count itself. So it goes wherever the field goes, also where no record is kept: a
request with no session, or what retention has summed up.
"""

from collections.abc import Iterator
from hashlib import blake2b
from typing import NamedTuple

from msgspec import msgpack

from turnstream.log.service import Count

OWNED_TABLES = "owned:"


class Owned(NamedTuple):
    table: str
    digest: bytes
    marks_table: str
    marks_field: str | bytes


def owned_table(user_id: str) -> str:
    return OWNED_TABLES + field_digest(user_id).hex()


def field_digest(field: str | bytes) -> bytes:
    return blake2b(field.encode() if isinstance(field, str) else field, digest_size=10).digest()


def owned(user_id: str | None, thing: Count, mark: Count) -> Iterator[Count]:
    """Both counts, and the note. `mark` is the one that tells replicas to read `thing` again."""
    yield from (mark, thing)
    if user_id and thing.by > 0:
        note = Owned(thing.table, field_digest(thing.field), mark.table, mark.field)
        yield Count(owned_table(user_id), msgpack.encode(note))
