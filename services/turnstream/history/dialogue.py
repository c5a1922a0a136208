"""Gathers what a reader finds, in the order in which it happened, into turns."""

import json
import re
from hashlib import blake2b

from msgspec.structs import replace

from turnstream.contract.calls import MAX_CALLS, Call, CallOutcome
from turnstream.contract.limits import MAX_ID_CHARACTERS
from turnstream.history.conversation import Turn, Usage, storable
from turnstream.message import is_closing

_ASSENT = re.compile(
    r"(?:\W|ok|okay|y|yes|yep|yeah|sure|please|go ahead|go on|go|do it|continue|proceed|try again"
    r"|retry|[好行对對是嗯的吧啊请請]|可以|继续|繼續|开始|開始|没问题|沒問題)+",
    re.IGNORECASE,
)


class Dialogue:
    def __init__(self) -> None:
        self.time: int | None = None
        """Of what is being read."""
        self._turns: list[Turn] = []
        self._request = ""
        # By the call's id: its turn, and its place there.
        self._calls: dict[str, tuple[Turn, int]] = {}
        self._unanswered: set[str] = set()

    @property
    def turn(self) -> Turn:
        if not self._turns:
            self.begin(self.time or 0)
        return self._turns[-1]

    def begin(self, turn_id: int | str, *, prompt: str = "") -> None:
        """Without `prompt`, it is part of the host's running turn."""
        prompt = prompt or (self._turns[-1].prompt if self._turns else "")
        self._turns.append(Turn(turn_id, time=self.time, prompt=prompt))

    def user_said(self, text: str, request: str | None = None) -> None:
        """`request` is the text without the name of a skill that it calls for."""
        if text.strip():
            self.turn.user = storable(text)
            if request is not None or not (is_closing(text) or _is_assent(text)):
                self._request = storable(text if request is None else request)

    def assistant_said(self, text: str) -> None:
        if text.strip():
            self.turn.reply, self.turn.ended = storable(text), self.time

    def assistant_went_on(self) -> None:
        """What it said before was not its last word."""
        self.turn.reply, self.turn.ended = "", self.time

    def called(self, call_id: str, tool: str, arguments: object) -> None:
        self.assistant_went_on()
        if len(calls := self.turn.calls) < MAX_CALLS:
            self._calls[call_id] = self.turn, len(calls)
            self._unanswered.add(call_id)
            name = storable(tool.strip()[:MAX_ID_CHARACTERS]) or "(unnamed)"
            calls.append(Call(name, digest=_digest(arguments)))

    def has_call(self, call_id: str) -> bool:
        return call_id in self._calls

    def answered(self, call_id: str, outcome: CallOutcome) -> None:
        """A second report of a call may make its outcome worse, and never better."""
        if call_id in self._calls:
            self._unanswered.discard(call_id)
            turn, place = self._calls[call_id]
            if outcome != "ok" and turn.calls[place].outcome != "rejected":
                turn.calls[place] = replace(turn.calls[place], outcome=outcome)
            if turn is self.turn and not turn.reply:
                turn.ended = self.time

    def interrupted(self) -> None:
        self.turn.interrupted, self.turn.ended = True, self.time

    def skill_used(self, name: str, *, ok: bool = True) -> None:
        if name:
            self.turn.skills[storable(name[:MAX_ID_CHARACTERS])] = Usage(
                self._request, self.time, ok
            )

    def finish(self) -> list[Turn]:
        """Calls that are still running are left for a later reading, which has their outcomes."""
        if not (self.turn.reply or self.turn.interrupted):
            running = (self._calls[call_id] for call_id in self._unanswered)
            places = [place for turn, place in running if turn is self.turn]
            del self.turn.calls[min(places, default=MAX_CALLS) :]
        return [turn for turn in self._turns if turn.user or turn.acted]


def _is_assent(text: str) -> bool:
    return len(text) < 40 and _ASSENT.fullmatch(text) is not None


def _digest(arguments: object) -> str | None:
    if arguments is None:
        return None
    try:
        value = json.loads(arguments) if isinstance(arguments, str) else arguments
        spelled = json.dumps(value, sort_keys=True)
    except (ValueError, TypeError, RecursionError):
        spelled = ascii(arguments)
    return blake2b(spelled.encode(), digest_size=8).hexdigest()
