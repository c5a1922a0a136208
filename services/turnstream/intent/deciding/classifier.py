"""What the encoder adds to a reading: the examples' confidences, and a correction."""

from typing import NamedTuple

from turnstream.intent.asking.prompt import Verdict
from turnstream.intent.deciding.choice import Evidence
from turnstream.intent.local import Reading, Rulebook
from turnstream.intent.matching.corrections import SAME, Corrections
from turnstream.intent.matching.examples import Examples, Floats, Vectors
from turnstream.intent.matching.rules import IsWord

_REQUEST_BESIDE_PASTE = 120  # characters, so that the paste is within the encoder's reach


class Classifier(NamedTuple):
    book: Rulebook
    examples: Examples | None
    vectors: Vectors | None
    corrections: Corrections

    @property
    def is_word(self) -> IsWord | None:
        return self.vectors.is_word if self.vectors else None

    def needs_encoder(self, reading: Reading) -> bool:
        """A correction may overrule a keyword, so while there is one every request is encoded."""
        asks_examples = self.examples is not None and not reading.matches.sure
        return self.vectors is not None and (asks_examples or bool(self.corrections.stored))

    def evidence(self, reading: Reading, encoding: bytes | None = None) -> Evidence:
        """It runs the encoder: call it off the event loop."""
        if self.vectors is None or not self.needs_encoder(reading):
            return Evidence(reading)
        vector = self.vectors.of(reading.request, encoding)
        evidence = Evidence(reading)
        if self.examples and not reading.matches.sure:
            evidence = Evidence(reading, self.examples.confidences(reading.request, vector))
            if reading.pasted and reading.in_paste and not reading.in_paste.sure:
                both = f"{reading.request[:_REQUEST_BESIDE_PASTE]}\n{reading.pasted}"
                evidence = evidence._replace(with_paste=self.examples.confidences(both))
        if not self.corrections.stored:
            return evidence
        return evidence._replace(correction=self._correction(vector, reading))

    def _correction(self, vector: Floats, reading: Reading) -> Verdict | None:
        """A rewording is corrected unless an example of another intent is nearer to it."""
        nearest = self.corrections.nearest(vector, self.book.intents)
        if nearest is None:
            return None
        if nearest.likeness < SAME:
            rivals = self.examples.nearest(vector) if self.examples else {}
            rivals.pop(nearest.intent or "", None)
            ruled_out = nearest.intent in reading.matches.excluded
            if ruled_out or max(rivals.values(), default=0) > nearest.likeness:
                return None
        return Verdict(*nearest)
