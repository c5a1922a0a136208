"""The HTTP face of the pipeline. It keeps no state, so any number may run."""
