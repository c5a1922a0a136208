"""Turning feedback into the records that add a correction, or withdraw one."""

import asyncio

from turnstream.contract.errors import Conflict, NotFound, Unavailable
from turnstream.contract.feedback import Correction
from turnstream.contract.intent import (
    CorrectIntent,
    IntentCorrected,
    IntentCorrectionWithdrawn,
    WithdrawIntentCorrection,
)
from turnstream.contract.log import Record
from turnstream.intent.correcting.corrections import MAX_CORRECTIONS, pack
from turnstream.intent.tiers import Tiers
from turnstream.log.counters import Counters
from turnstream.message import read_message


async def correct(
    event: CorrectIntent, tiers: Tiers, counters: Counters, now_ms: int
) -> list[Record]:
    """It replaces the same session's correction of the same text, so a file can be taught twice."""
    try:
        vector = await asyncio.to_thread(_vector_of, event.text, tiers)
    except Unavailable as error:
        # Waiting it out would hold up the session's other requests.
        raise Conflict(f"a correction needs the encoder: {error}", code="no_encoder") from None
    await tiers.corrections.refresh(counters)
    replaced = [
        IntentCorrectionWithdrawn(correction=old.correction, vector=vector)
        for old in tiers.corrections
        if old.vector == vector and old.correction.session_id == event.session_id
    ]
    if len(tiers.corrections) - len(replaced) >= MAX_CORRECTIONS:
        raise Conflict(
            f"there are {MAX_CORRECTIONS:,} corrections of intents, which is the limit; "
            "withdraw some, or make them examples in the intents file",
            code="too_many_corrections",
        )
    correction = Correction(
        id=str(event.event_id),
        kind="intent",
        name=event.intent,
        time=now_ms,
        session_id=event.session_id,
        turn=event.turn,
    )
    return [IntentCorrected(correction=correction, vector=vector), *replaced]


async def withdraw(
    event: WithdrawIntentCorrection, tiers: Tiers, counters: Counters
) -> list[Record]:
    """It shares the correction's stream, so of two withdrawals at once only one finds it."""
    await tiers.corrections.refresh(counters)
    records: list[Record] = [
        IntentCorrectionWithdrawn(correction=correction, vector=vector)
        for correction, vector in tiers.corrections
        if (correction.id, correction.session_id) == (event.correction_id, event.session_id)
    ]
    if not records:
        raise NotFound("no correction has that id; `turnstream feedback list` shows them")
    return records


def _vector_of(text: str, tiers: Tiers) -> bytes:
    return pack(tiers.vectors().of(read_message(text).request))
