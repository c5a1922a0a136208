"""Commands on emotion models."""
