"""The emotion service: turns in, seven scores out."""
