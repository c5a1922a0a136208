"""Looking after what the log holds: its health, erasure, rebuilds and backups."""
