"""Commands that wire a host to the pipeline."""
