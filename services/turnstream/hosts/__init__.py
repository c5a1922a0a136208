"""What runs on a host's machine: connecting, the stdio server, the bridge, the DSH plugin."""
