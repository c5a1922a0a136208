"""Files of conversations, each `{id, messages}`: JSON Lines, or one JSON list."""

import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec import Struct

from turnstream.contract.codec import decode
from turnstream.contract.conversations import Messages
from turnstream.contract.errors import InvalidInput, TooLarge
from turnstream.contract.limits import MIB, Id
from turnstream.contract.log import Tags, UnixMs
from turnstream.contract.ratings import Rating
from turnstream.history import messages
from turnstream.history.conversation import Conversation
from turnstream.inputs.files import MAX_READ_BYTES, decode_text, numbered_lines

# A list, or an object that is written over several lines.
_SPREAD = re.compile(rb"(?:\xef\xbb\xbf)?\s*+(?:\[|\{[ \t]*+[\r\n])")
_AROUND_ITEMS = "[], \t\n"
_CHUNK = 64 * 1024


class _Line(Struct):
    id: Id
    messages: Messages
    occurred: UnixMs | None = None
    user_id: Id | None = None
    tags: Tags = ()
    rating: Rating | None = None


def read_file(
    path: Path, on_problem: Callable[[str], None], on_read: Callable[[int], None]
) -> Iterator[Conversation]:
    """`on_read` is told the size of each conversation."""
    for number, text in _items(path, on_problem):
        on_read(len(text))
        try:
            line = decode(text if isinstance(text, str) else decode_text(text), _Line)
            turns = messages.read(line.messages, line.occurred)
        except (InvalidInput, TooLarge) as error:
            on_problem(f"{path}, line {number}: {error.message}")
        else:
            yield Conversation(line.id, turns, line.user_id, line.tags, line.rating)


def _items(path: Path, on_problem: Callable[[str], None]) -> Iterator[tuple[int, str | bytes]]:
    try:
        yield from _listed(path) if path.is_file() and _is_spread(path) else numbered_lines(path)
    except (InvalidInput, TooLarge) as error:
        on_problem(error.message)
    except OSError as error:
        on_problem(f"{path} cannot be read: {error.strerror}")
    except UnicodeDecodeError:
        on_problem(f"{path} is not UTF-8 text; save it as UTF-8")


def _is_spread(path: Path) -> bool:
    with path.open("rb") as file:
        return _SPREAD.match(file.read(_CHUNK)) is not None


def _listed(path: Path) -> Iterator[tuple[int, str]]:
    """One item at a time, since the list may be far larger than memory."""
    find_end, text, number = json.JSONDecoder().raw_decode, "", 1
    with path.open(encoding="utf-8-sig") as file:
        while True:
            start = len(text) - len(text.lstrip(_AROUND_ITEMS))
            number, text = number + text.count("\n", 0, start), text[start:]
            try:
                end = find_end(text)[1]
            except (ValueError, RecursionError) as error:
                if len(text) <= MAX_READ_BYTES and (more := file.read(max(_CHUNK, len(text) // 2))):
                    text += more
                    continue
                if not text:
                    return
                cause = getattr(error, "msg", "nested too deeply")
                large = f"is over the limit of {MAX_READ_BYTES // MIB} MiB"
                problem = large if len(text) > MAX_READ_BYTES else f"is not JSON ({cause})"
                raise InvalidInput(
                    f"{path}: the conversation at line {number} {problem}, "
                    "so the rest of the list was not read"
                ) from None
            yield number, text[:end]
            number, text = number + text.count("\n", 0, end), text[end:]
