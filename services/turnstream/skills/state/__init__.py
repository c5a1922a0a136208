"""What the skills service's records add up to, for a session, an agent or a catalogue."""
