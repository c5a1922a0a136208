"""Commands that start and stop the pipeline's processes."""
