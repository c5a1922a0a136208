"""What a summary shows of its session. Pure."""

import shlex
from typing import Any
from urllib.parse import quote

from turnstream.contract.session import SessionSummary
from turnstream.insight.summary import Summary
from turnstream.settings import Settings

_RESUME = {"claude-code": "claude --resume", "codex": "codex resume"}


def whereabouts(session_id: str, summary: Summary, settings: Settings) -> dict[str, Any]:
    """The fields of `Whereabouts`."""
    host, url = summary.facts.get("host"), settings.session_url
    # An id that starts with a hyphen would be read as an option.
    command = None if session_id.startswith("-") else _RESUME.get(host or "")
    return {
        "url": url and url.replace("{session_id}", quote(session_id, safe="")),
        "host": host,
        "project": next(iter(summary.named("tag:project")), None),
        "resume": command and f"{command} {shlex.quote(session_id)}",
    }


def row_of(session_id: str, records: int, summary: Summary, settings: Settings) -> SessionSummary:
    trouble = summary.trouble.view()
    return SessionSummary(
        session_id,
        records,
        summary.time,
        summary.began or summary.time,
        trouble=trouble.score,
        reasons=trouble.reasons,
        resolved=trouble.resolved,
        requests=summary.counts.requests,
        pushback=summary.counts.pushback,
        emotion=summary.facts.get("assistant"),
        user_emotion=summary.facts.get("user"),
        user_id=next(iter(summary.named("user")), None),
        agent_id=next(iter(summary.named("agent")), None),
        tags=tuple(summary.named("tag")),
        **whereabouts(session_id, summary, settings),
    )
