"""What a message says by itself: keywords and patterns, and likeness to the examples."""
