"""Finding the request in a user's message, for the services that route it. Pure."""

from turnstream.message.closings import gives_thanks, is_closing
from turnstream.message.follow_up import faded, leaning
from turnstream.message.reading import Message, read_message, without_references

__all__ = [
    "Message",
    "faded",
    "gives_thanks",
    "is_closing",
    "leaning",
    "read_message",
    "without_references",
]
