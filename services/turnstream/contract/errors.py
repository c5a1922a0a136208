"""Errors meant for users. A message is one line: the cause, and what to do about it."""

from msgspec import Struct


class Problem(Struct, frozen=True):
    code: str
    message: str


class ErrorReply(Struct, frozen=True):
    error: Problem


class TurnstreamError(Exception):
    """Carries a stable `code` and an HTTP `status`, and never conversation text."""

    code = "internal"
    status = 500

    def __init__(self, message: str, *, code: str | None = None) -> None:
        super().__init__(message)
        self.message = message
        self.code = code or self.code

    @property
    def problem(self) -> Problem:
        return Problem(self.code, self.message)


class InvalidInput(TurnstreamError):
    code = "invalid_body"
    status = 400


class Unauthorized(TurnstreamError):
    code = "unauthorized"
    status = 401


class Forbidden(TurnstreamError):
    code = "forbidden"
    status = 403


class NotFound(TurnstreamError):
    code = "not_found"
    status = 404


class Conflict(TurnstreamError):
    code = "conflict"
    status = 409


class Gone(TurnstreamError):
    code = "gone"
    status = 410


class TooLarge(TurnstreamError):
    code = "too_large"
    status = 413


class InboxFull(TurnstreamError):
    code = "inbox_full"
    status = 429


class Overloaded(InboxFull):
    """A request that could not be served in time, and so was not started."""

    code = "overloaded"


class Unavailable(TurnstreamError):
    """An outage (Redis, a model, the network): nothing is wrong with the request itself."""

    code = "unavailable"
    status = 503


class NoAnswer(TurnstreamError):
    """The event was stored, but no worker answered in time."""

    code = "timeout"
    status = 504


def error_from(problem: Problem, status: int) -> TurnstreamError:
    """The error that another process raised, as the same class here."""
    kinds = {kind.status: kind for kind in TurnstreamError.__subclasses__()}
    if problem.code == Overloaded.code:
        return Overloaded(problem.message)
    return kinds.get(status, TurnstreamError)(problem.message, code=problem.code)
