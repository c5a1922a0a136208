"""Looking after the log: status, dead letters, forks, erasure, rebuilds, export and import."""
