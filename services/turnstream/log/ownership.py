"""Which counted fields were made from one user's words, so that erasing the user finds them.

The note is a count itself. So it goes wherever the field goes, also where no record is kept: a
request with no session, or what retention has summed up.
"""

from collections.abc import Container, Iterator, Sequence
from hashlib import blake2b
from typing import NamedTuple

from msgspec import msgpack

from turnstream.log.erasures import Target
from turnstream.log.service import Count, Counted

OWNED_TABLES = "owned:"


class Owned(NamedTuple):
    table: str
    digest: bytes
    marks_table: str
    marks_field: str

    @classmethod
    def read(cls, note: bytes) -> "Owned":
        return msgpack.decode(note, type=cls)


def owned_table(user: bytes) -> str:
    """`user` is the digest of a `Target`."""
    return OWNED_TABLES + user.hex()


def field_digest(field: str | bytes) -> bytes:
    return blake2b(field.encode() if isinstance(field, str) else field, digest_size=10).digest()


def owned(user_id: str | None, thing: Count, mark: Count) -> Iterator[Count]:
    """Both counts, and the note. `mark` tells replicas to read `thing` again; its field is text."""
    yield from (mark, thing)
    if user_id and thing.by > 0:
        note = Owned(thing.table, field_digest(thing.field), mark.table, str(mark.field))
        yield Count(owned_table(Target("user", user_id).digest), msgpack.encode(note))


def without_owned(counts: Sequence[Counted], tables: Container[str]) -> list[Counted]:
    """Without the notes that are in these tables, and without the fields that those name."""
    named = {Owned.read(field)[:2] for table, field, _ in counts if table in tables}
    return [
        (table, field, by)
        for table, field, by in counts
        if table not in tables and not (named and (table, field_digest(field)) in named)
    ]
