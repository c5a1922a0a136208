"""Which emotion model a replica runs, and the models on its disk."""
