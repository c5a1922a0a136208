"""JSON in and out, with errors that name the field and never quote its value."""

import re
from typing import TypeVar

import msgspec

from turnstream.contract.errors import InvalidInput

T = TypeVar("T")

encode = msgspec.json.Encoder().encode

_QUOTED_VALUE = re.compile(r"^(Invalid (?:enum )?value) .*?( - at `[^`]*`)?$", re.DOTALL)


def decode(data: bytes | str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except msgspec.ValidationError as error:
        raise InvalidInput(_QUOTED_VALUE.sub(r"\1\2", str(error))) from None
    except msgspec.DecodeError as error:
        raise InvalidInput(f"expected one JSON object: {error}") from None
    except UnicodeError:
        raise InvalidInput("not UTF-8 text; send it as UTF-8") from None
    except RecursionError:
        raise InvalidInput("the JSON is nested too deeply") from None
