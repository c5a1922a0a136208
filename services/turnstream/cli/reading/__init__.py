"""Commands that show sessions, records and the report."""
