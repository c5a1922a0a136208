from turnstream.machine.private_disk import *  # noqa: F403
