"""A message as its parts: what the user asks, what they pasted, and the addresses in it."""

import re
from dataclasses import dataclass
from functools import cached_property

from turnstream.message.closings import is_closing
from turnstream.message.follow_up import leaning
from turnstream.message.pasted import separate, telling_lines
from turnstream.message.steps import split_steps

# Of a longer request, the start and the end are read.
_HEAD, _TAIL = 6000, 2000
_PART = r"[A-Za-z0-9_.@%+~-]"
_REFERENCE = re.compile(
    r"(?<![A-Za-z0-9_./\\:~@%+-])(?:"
    r"(?:[a-z][a-z0-9+]{1,15}://|www\.)[!#-&*-;=?-Z_a-z~]+"
    rf"|(?:~|\.\.?)?(?:/{_PART}+){{2,}}/?|(?:~|\.\.?)/{_PART}+"
    rf"|[A-Za-z]:(?:\\{_PART}+)+"
    rf"|(?:{_PART}+[/\\])+{_PART}+\.[a-z][a-z0-9]{{0,5}}(?![A-Za-z0-9])"
    r"|(?:[a-z0-9-]+\.)+(?:com|org|net|io|cn|dev)/[!#-&*-;=?-Z_a-z~]*"
    r"|(?:[a-z0-9-]+\.){2,}(?:com|org|net|io|cn|dev)\b(?!@)"
    rf"|(?:src|docs?|lib|tests?|apps?|data|packages|services)(?:/{_PART}+){{2,}}"
    r")"
)
_MAY_REFER = re.compile(r"/|\\|\.\S")
_FILE_TYPE = re.compile(r"[^/\\]\.([a-z][a-z0-9]{1,5})\Z")
_HOST = re.compile(r"(?:[a-z0-9+]+://|www\.)[^/]*|[a-z0-9.-]+\.(?:com|org|net|io|cn|dev)(?=/|$)")
_LETTERS = re.compile(r"[A-Za-z]{2,}")


@dataclass(frozen=True)
class Message:
    request: str
    """The user's own words, with no URL or path. If they only pasted, its telling lines."""
    pasted: str = ""
    """The most telling lines of the logs, stack traces or code beside the request."""
    references: str = ""
    """The words of the request's URLs and paths, which are weak evidence of what it is about."""
    only_pasted: bool = False

    @cached_property
    def closing(self) -> bool:
        return not self.pasted and is_closing(self.request)

    @cached_property
    def leaning(self) -> float:
        """From 0 for a request that stands alone, to 1 for one that makes no sense by itself."""
        return 0.0 if self.closing else leaning(self.request)

    @cached_property
    def steps(self) -> tuple[str, ...]:
        """Empty unless the request has several."""
        return () if self.only_pasted else split_steps(self.request)


def read_message(text: str) -> Message:
    own, pasted_lines = separate(text)
    pasted = telling_lines(pasted_lines) if pasted_lines else ""
    only_pasted = not own
    if only_pasted:
        own, pasted = pasted or text.strip(), ""
    if len(own) > _HEAD + _TAIL:
        own = f"{own[:_HEAD]} {own[-_TAIL:]}"
    if not _MAY_REFER.search(own):
        return Message(own.strip(), pasted, "", only_pasted)
    references = " ".join(_LETTERS.findall(" ".join(_REFERENCE.findall(own))))
    return Message(_REFERENCE.sub(_stand_in, own).strip(), pasted, references, only_pasted)


def without_references(text: str) -> str:
    return _REFERENCE.sub(" ", text)


def _stand_in(reference: re.Match[str]) -> str:
    """A word for the kind of thing that it is, so that the sentence still reads."""
    address = reference[0].rstrip(".,;:?!")
    host = _HOST.match(address)
    file_type = _FILE_TYPE.search(address[host.end() :] if host else address)
    kind = f"{file_type[1]} file" if file_type else "URL" if host else "path"
    return kind + reference[0][len(address) :]
