"""Making the built-in model: its adapter and its sentence picker. Needs the `train` extra."""
