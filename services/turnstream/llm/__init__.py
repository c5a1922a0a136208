"""Calls to an OpenAI-compatible chat endpoint, for intents and for skills' briefs."""

from turnstream.llm.chat import Chat, Completion
from turnstream.llm.failures import ChatFailed

__all__ = ["Chat", "ChatFailed", "Completion"]
