"""The one worker loop: leases -> partitions -> a lane for each stream -> commits."""
