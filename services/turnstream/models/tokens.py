"""Text to token ids, never truncated or padded behind the caller's back."""

import re
from pathlib import Path
from typing import Protocol

PIECES_FILE = "pieces.model"

# Far more than real text has, so cutting by characters first only saves work.
_CHARACTERS_A_TOKEN = 32
_SURROGATE = re.compile("[\ud800-\udfff]")


class _Vocabulary(Protocol):
    prefix: list[int]
    suffix: list[int]

    def ids(self, text: str) -> list[int]: ...


class _Pieces:
    """The base model's vocabulary in SentencePiece: 60 MB, where `tokenizers` takes 300."""

    def __init__(self, path: Path) -> None:
        from sentencepiece import SentencePieceProcessor

        self._processor = SentencePieceProcessor(model_proto=path.read_bytes())
        self.prefix, self.suffix = [0], [2]

    def ids(self, text: str) -> list[int]:
        # XLM-R numbers its pieces one higher than SentencePiece does, and "unknown" as 3.
        return [piece + 1 if piece else 3 for piece in self._processor.encode(text)]


class _TokenizerFile:
    """Any other vocabulary. A special token typed in a text is read as ordinary text."""

    def __init__(self, path: Path) -> None:
        import tokenizers

        source = tokenizers.Tokenizer.from_file(str(path))
        source.no_padding()
        source.no_truncation()
        source.encode_special_tokens = True
        self._encode = source.encode
        bare, framed = self.ids("a"), list(self._encode("a").ids)
        start = next(at for at in range(len(framed)) if framed[at : at + len(bare)] == bare)
        self.prefix, self.suffix = framed[:start], framed[start + len(bare) :]

    def ids(self, text: str) -> list[int]:
        return list(self._encode(text, add_special_tokens=False).ids)


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        pieces = folder / PIECES_FILE
        self._vocabulary: _Vocabulary = (
            _Pieces(pieces) if pieces.exists() else _TokenizerFile(folder / "tokenizer.json")
        )
        self.frame_length = len(self.framed([]))

    def ids(self, text: str, limit: int | None = None) -> list[int]:
        """The text's own tokens: all of them, or the first `limit` without reading the rest."""
        if limit is not None:
            text = text.lstrip()[: limit * _CHARACTERS_A_TOKEN]
        return self._vocabulary.ids(_SURROGATE.sub("\ufffd", text))[:limit]

    def framed(self, ids: list[int]) -> list[int]:
        """With the start and end tokens that the model expects."""
        return self._vocabulary.prefix + ids + self._vocabulary.suffix
