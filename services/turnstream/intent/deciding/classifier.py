"""What the encoder adds to a reading: the examples' confidences, and a correction."""

from typing import NamedTuple

from turnstream.corrections.held import Corrections
from turnstream.intent.asking.prompt import Verdict
from turnstream.intent.deciding.choice import Evidence
from turnstream.intent.local import Reading, Rulebook
from turnstream.intent.matching.examples import Examples, Floats, Vectors
from turnstream.intent.matching.rules import IsWord

# Of a request to one that was corrected. Chosen on the dev splits.
_SAME, _CLOSE = 0.97, 0.85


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
        wanted = self._asks_examples(reading) or bool(self.corrections.stored)
        return wanted and self.vectors is not None

    def evidence(self, reading: Reading, encoding: bytes | None = None) -> Evidence:
        """It runs the encoder: call it off the event loop."""
        if self.vectors is None or not self.needs_encoder(reading):
            return Evidence(reading)
        request, share_of = reading.message.request, reading.matches.share_of
        vector, confidences = self.vectors.of(request, encoding), {}
        if self.examples and self._asks_examples(reading):
            found = self.examples.confidences(request, vector)
            confidences = {name: each * share_of(name) for name, each in found.items()}
        return Evidence(reading, confidences, self.book.intents, self._correction(vector, reading))

    def _asks_examples(self, reading: Reading) -> bool:
        matches = reading.matches
        open_to_them = not matches.sure or matches.candidates[0].intent in self.book.covered
        return self.examples is not None and open_to_them

    def _correction(self, vector: Floats, reading: Reading) -> Verdict | None:
        """A rewording is corrected unless an example of another intent is nearer to it."""
        for stored, likeness in self.corrections.near(vector, _CLOSE):
            intent = stored.parts[0].name
            if intent is not None and intent not in self.book.intents:
                continue
            if likeness < _SAME:
                rivals = self.examples.nearest(vector) if self.examples else {}
                rivals.pop(intent or "", None)
                ruled_out = intent in reading.matches.excluded | reading.matches.refused
                if ruled_out or max(rivals.values(), default=0) > likeness:
                    return None
            return Verdict(intent, likeness)
        return None
