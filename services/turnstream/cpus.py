"""How many cores this process is really given."""

import os
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")


def usable_cpus(cgroup: Path = _CGROUP) -> int:
    """The fewer of the affinity mask and the container's quota; `os.cpu_count` knows neither."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        if all((cgroup / name).exists() for name in files):
            quota, period = " ".join((cgroup / name).read_text() for name in files).split()
            if quota.isdigit():
                return max(1, min(cpus or 1, int(quota) // int(period)))
    return cpus or 1
