"""JSON in and out, with errors that name the field and never quote its value."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import msgspec

from turnstream.contract.errors import InvalidInput
from turnstream.contract.spelling import respelled
from turnstream.contract.validation import explain

T = TypeVar("T")

encode = msgspec.json.Encoder().encode
_decoder: Callable[[Any], msgspec.json.Decoder[Any]] = lru_cache(msgspec.json.Decoder)


def decode(data: bytes | str, shape: type[T]) -> T:
    try:
        value: T = _decoder(shape).decode(respelled(data, shape))
        return value
    except msgspec.ValidationError as error:
        raise InvalidInput(explain(str(error), shape)) from None
    except msgspec.DecodeError as error:
        raise InvalidInput(f"expected one JSON object: {error}") from None
    except UnicodeError:
        raise InvalidInput("not UTF-8 text; send it as UTF-8") from None
    except RecursionError:
        raise InvalidInput("the JSON is nested too deeply") from None


def as_received(value: T) -> T:
    """A Struct that was built in Python, validated and read as it would be from JSON."""
    try:
        return decode(encode(value), type(value))
    except UnicodeError:
        raise InvalidInput("a string holds half of a surrogate pair; send valid Unicode") from None
    except TypeError as error:
        raise InvalidInput(str(error)) from None
