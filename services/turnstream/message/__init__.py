"""Finding the request in a user's message, for the services that route it. Pure."""

from turnstream.message.closings import gives_thanks, is_closing
from turnstream.message.reading import Message, read_message

__all__ = ["Message", "gives_thanks", "is_closing", "read_message"]
