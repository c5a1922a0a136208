"""Commands that send turns and past conversations in."""
