"""Intent: rules that always answer, a classifier fitted from examples, and an optional LLM."""
