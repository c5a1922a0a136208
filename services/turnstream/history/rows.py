"""Picking values out of JSON that other programs wrote, whatever its shape."""

from datetime import UTC, datetime
from typing import Any

Row = dict[str, Any]


def mapping(value: object) -> Row:
    return value if isinstance(value, dict) else {}


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def blocks(content: object) -> list[Row]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return list(map(mapping, content)) if isinstance(content, list) else []


def texts(content: object) -> list[str]:
    """Reasoning, images and tools' results are other types of block."""
    wanted = (
        block for block in blocks(content) if string(block.get("type")).lower().endswith("text")
    )
    return [text for block in wanted if (text := string(block.get("text")))]


def time_of(row: Row) -> int | None:
    try:
        moment = datetime.fromisoformat(row["timestamp"])
    except (KeyError, TypeError, ValueError):
        return None
    milliseconds = round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)
    return milliseconds if 0 < milliseconds < 10**13 else None
