"""Why a provider refused a call, told without the conversation text that its error may echo."""

import json
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from itertools import pairwise

from turnstream.message.text import CJK

_HINTS = {
    400: "check the model's name and llm_extra_body",
    401: "check llm_api_key",
    402: "the account's balance is spent, so top it up",
    403: "check llm_api_key",
    404: "check llm_base_url and the model's name",
    422: "check the model's name and llm_extra_body",
    429: "the provider is limiting requests",
}
_EXPLAINED = (400, 402, 404, 422, 429)
_LONGEST_PAUSE = 3600.0
_LONGEST_REASON = 200
_PIECE = re.compile(rf"[{CJK}]+|[^\W{CJK}]+")
_ECHOES_THE_REQUEST = re.compile(r"""\\u[0-9a-f]{4}|["']role["']""")
_CLASSIC_PARAMETER = re.compile(r"max_completion_tokens|\btemperature\b")


class ChatFailed(Exception):
    """The call gave no completion. The message holds no word of the text that was sent."""

    def __init__(
        self,
        message: str,
        *,
        transient: bool,
        retry_after: float | None = None,
        refuses_classic_parameters: bool = False,
    ) -> None:
        super().__init__(message)
        self.transient = transient
        self.retry_after = retry_after
        """The seconds that the provider asked to be left alone."""
        self.refuses_classic_parameters = refuses_classic_parameters


def refusal(status: int, headers: Mapping[str, str], body: str, private: str) -> ChatFailed:
    """`body` is the provider's error, and `private` is what must not be repeated from it."""
    try:
        said = _message_in(json.loads(body))
    except (ValueError, RecursionError):
        said = _message_in(body)
    spent = '"insufficient_quota"' in body
    message = f"HTTP {status}: {_HINTS.get(402 if spent else status, 'the provider failed')}"
    if _ECHOES_THE_REQUEST.search(said):
        said = ""
    if said and status in _EXPLAINED:
        message += f" (the provider says: {_masked(said[:_LONGEST_REASON], private)})"
    transient = (status in (408, 429) or status >= 500) and not spent
    return ChatFailed(
        message,
        transient=transient,
        retry_after=_seconds_in(headers.get("retry-after", "")) if transient else None,
        refuses_classic_parameters=status == 400 and bool(_CLASSIC_PARAMETER.search(said)),
    )


def _message_in(body: object) -> str:
    if isinstance(body, list) and body:  # Gemini's
        return _message_in(body[0])
    if isinstance(body, dict):
        return _message_in(body.get("message") or body.get("error") or body.get("detail"))
    return " ".join(body.split()) if isinstance(body, str) else ""


def _masked(said: str, private: str) -> str:
    private = private.casefold()
    words = set(_PIECE.findall(private))

    def mask(found: re.Match[str]) -> str:
        piece = found[0].casefold()
        if piece.isascii():
            echoed = piece in words or (len(piece) > 4 and piece in private)
        else:
            echoed = piece in words or any(a + b in private for a, b in pairwise(piece))
        return "…" if echoed else found[0]

    return "".join(filter(str.isprintable, _PIECE.sub(mask, said)))


def _seconds_in(retry_after: str) -> float | None:
    """The header holds a number of seconds, or a date."""
    try:
        seconds = float(retry_after)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(retry_after).timestamp() - time.time()
        except (ValueError, OverflowError):
            return None
    return min(seconds, _LONGEST_PAUSE) if seconds > 0 else None
