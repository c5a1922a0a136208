"""Measuring a set of intents on a labelled file."""
