from turnstream.machine.running import *  # noqa: F403
