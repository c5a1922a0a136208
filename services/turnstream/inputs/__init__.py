"""Reading what users bring: their files, and the times that they type."""
