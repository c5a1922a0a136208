"""Text to token ids, never truncated or padded behind the caller's back."""

import re
from collections.abc import Callable
from pathlib import Path

PIECES_FILE = "pieces.model"

# Far more than real text has, so cutting by characters first only saves work.
_CHARACTERS_A_TOKEN = 32
_SURROGATE = re.compile("[\ud800-\udfff]")

# What gives a text's ids, and the tokens that go before and after them.
_Vocabulary = tuple[Callable[[str], list[int]], list[int], list[int]]


class Tokenizer:
    def __init__(self, folder: Path) -> None:
        pieces = folder / PIECES_FILE
        read = _from_pieces(pieces) if pieces.exists() else _from_json(folder / "tokenizer.json")
        self._encode, self._prefix, self._suffix = read
        self.frame_length = len(self.framed([]))

    def ids(self, text: str, limit: int | None = None) -> list[int]:
        """The text's own tokens: all of them, or the first `limit` without reading the rest."""
        if limit is not None:
            text = text.lstrip()[: limit * _CHARACTERS_A_TOKEN]
        return self._encode(_SURROGATE.sub("\ufffd", text))[:limit]

    def framed(self, ids: list[int]) -> list[int]:
        """With the start and end tokens that the model expects."""
        return self._prefix + ids + self._suffix


def _from_pieces(path: Path) -> _Vocabulary:
    """The base model's vocabulary in SentencePiece: 60 MB, where `tokenizers` takes 300."""
    from sentencepiece import SentencePieceProcessor

    encode = SentencePieceProcessor(model_proto=path.read_bytes()).encode
    # XLM-R numbers its pieces one higher than SentencePiece does, and "unknown" as 3.
    return lambda text: [piece + 1 if piece else 3 for piece in encode(text)], [0], [2]


def _from_json(path: Path) -> _Vocabulary:
    """Any other vocabulary. A special token typed in a text is read as ordinary text."""
    import tokenizers

    source = tokenizers.Tokenizer.from_file(str(path))
    source.no_padding()
    source.no_truncation()
    source.encode_special_tokens = True

    def encode(text: str) -> list[int]:
        return list(source.encode(text, add_special_tokens=False).ids)

    bare, framed = encode("a"), list(source.encode("a").ids)
    start = next(at for at in range(len(framed)) if framed[at : at + len(bare)] == bare)
    return encode, framed[:start], framed[start + len(bare) :]
