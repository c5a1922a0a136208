"""From what matched, a correction and the earlier turns to one answer."""
