"""Lua scripts, kept as files beside this module."""

from hashlib import sha1
from importlib.resources import files


class Script:
    def __init__(self, source: str) -> None:
        self.source = source
        self.sha = sha1(source.encode()).hexdigest()


def lua(name: str) -> Script:
    return Script((files("turnstream.log") / "lua" / f"{name}.lua").read_text("utf-8"))
