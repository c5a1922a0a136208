"""Every error leaves as `{"error": {"code", "message"}}`."""

import logging
from http import HTTPStatus
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException, ValidationException

from turnstream.contract.errors import (
    ErrorReply,
    InvalidInput,
    NotFound,
    Problem,
    TooLarge,
    TurnstreamError,
)
from turnstream.contract.limits import MIB
from turnstream.contract.validation import explain

logger = logging.getLogger(__name__)

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "1"},
    503: {"Retry-After": "1"},
}


def reply_with(error: TurnstreamError) -> Response[ErrorReply]:
    headers = _HEADERS.get(error.status)
    return Response(ErrorReply(error.problem), status_code=error.status, headers=headers)


def answer_error(request: Request[Any, Any, Any], error: Exception) -> Response[ErrorReply]:
    if isinstance(error, TurnstreamError):
        return reply_with(error)
    if isinstance(error, ValidationException):
        return reply_with(InvalidInput(_explain(request, error)))
    if not isinstance(error, HTTPException) or error.status_code >= 500:
        logger.error("a request failed", exc_info=error)
        return reply_with(TurnstreamError("the gateway failed; its log says where"))
    if error.status_code == 413:
        limit = (request.route_handler.resolve_request_max_body_size() or 0) // MIB
        return reply_with(TooLarge(f"the body is over this route's limit of {limit} MiB"))
    if error.status_code == 404:
        return reply_with(NotFound("there is no such route; /schema/openapi.json lists them"))
    problem = Problem(HTTPStatus(error.status_code).name.lower(), error.detail)
    return Response(ErrorReply(problem), status_code=error.status_code, headers=error.headers)


def _explain(request: Request[Any, Any, Any], error: ValidationException) -> str:
    if isinstance(error.extra, list) and error.extra:
        parameters = request.route_handler.parsed_fn_signature.parameters
        shapes = {name: parameter.annotation for name, parameter in parameters.items()}
        causes = ((each["message"], each.get("key", "")) for each in error.extra)
        return "; ".join(explain(cause, shapes.get(key, Any), key) for cause, key in causes)
    return error.detail.partition(" for path ")[0]
