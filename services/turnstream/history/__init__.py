"""Every outside format becomes one `Conversation`, and what is new in it is published."""
