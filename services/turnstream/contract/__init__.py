"""Events, records, replies and errors: every shape that crosses a process boundary. No I/O."""
