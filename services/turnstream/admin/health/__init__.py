"""Whether the pipeline and its Redis are well."""
