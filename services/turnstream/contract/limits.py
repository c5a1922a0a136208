"""The stated limits on input."""

from typing import Annotated

from msgspec import Meta

from turnstream.contract.errors import InvalidInput, TooLarge

MIB = 1024 * 1024
MAX_ID_CHARACTERS = 256
MAX_TEXT_BYTES = MIB
MAX_FILE_BYTES = 2 * MIB
MAX_PUSH_BYTES = 128 * MIB
MAX_CATALOG_ITEMS = 50_000
MAX_INBOX_EVENTS = 100_000
MAX_PAGE = 1000
MAX_WAIT_SECONDS = 60
# In 1973. Any time since, if given in seconds, is less.
EARLIEST_MS = 10**11
# JSON may spell one byte of text in six.
MAX_EVENT_BYTES = 6 * MAX_TEXT_BYTES + MIB

Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_CHARACTERS)]


def check_text(field: str, text: str) -> None:
    """Refuse a text over the limit; call it from a Struct's `__post_init__`."""
    if len(text) > MAX_TEXT_BYTES or len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
        raise TooLarge(f"`{field}` is over the limit of 1 MiB for a text; send less of it")


def check_id(field: str, value: str) -> None:
    """For an id that did not arrive inside a Struct."""
    if not isinstance(value, str):
        raise InvalidInput(f"`{field}` must be text")
    if not 1 <= len(value) <= MAX_ID_CHARACTERS:
        raise InvalidInput(f"`{field}` must have from 1 to {MAX_ID_CHARACTERS} characters")
    if value.encode(errors="replace").decode() != value:
        raise InvalidInput(f"`{field}` is not valid Unicode")
