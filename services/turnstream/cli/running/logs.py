"""Log lines: JSON when not on a terminal, and never an exception's message.

A library's exception may quote its input, which may be conversation text.
"""

import json
import logging
import sys
import traceback
from datetime import UTC, datetime

from turnstream.contract.errors import TurnstreamError


class _Formatter(logging.Formatter):
    def __init__(self, process: str, *, as_json: bool) -> None:
        super().__init__()
        self._process, self._as_json = process, as_json

    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC)
        level, message = record.levelname.lower(), record.getMessage()
        error = record.exc_info[1] if record.exc_info else None
        if not self._as_json:
            line = f"{time.astimezone():%H:%M:%S} {level:7} {self._process}: {message}"
            return f"{line} ({_describe(error)})" if error else line
        fields = {
            "time": time.isoformat(timespec="milliseconds"),
            "level": level,
            "process": self._process,
            "logger": record.name,
            "message": message,
        }
        if error:
            fields["error"] = _describe(error)
        return json.dumps(fields, ensure_ascii=False)


def _describe(error: BaseException) -> str:
    if isinstance(error, TurnstreamError):
        return error.message
    frames = traceback.extract_tb(error.__traceback__)[:-6:-1]
    places = " < ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {places}"


def configure_logs(process: str, level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(process, as_json=not sys.stderr.isatty()))
    # Libraries stay at warnings whatever the level: below it, some print request bodies.
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("turnstream").setLevel(level.upper())
