"""A host's own transcripts, read and published as the turns that they were."""
