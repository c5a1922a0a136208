"""The page's sentences, in the reader's language."""

import locale
import tomllib
from pathlib import Path
from typing import Literal, get_args

Language = Literal["en", "zh"]
FILE = Path(__file__).with_suffix(".toml")


class Words:
    def __init__(self, language: Language | None = None) -> None:
        """By default, the language of the locale."""
        local: Language = "zh" if (locale.getlocale()[0] or "").startswith("zh") else "en"
        self.language = language or local
        self._place = get_args(Language).index(self.language)
        self._table = tomllib.loads(FILE.read_text("utf-8"))

    def __call__(self, key: str, /, **values: object) -> str:
        return str(self._table[key][self._place].format(**values))

    def reason(self, name: str) -> str:
        """A reason of a user's own service keeps its name."""
        return str(self._table["reasons"].get(name, (name, name))[self._place])
