"""How many cores this process is really given."""

import os
from collections.abc import Iterator
from pathlib import Path


def usable_cpus(root: Path = Path("/")) -> int:
    """The fewer of the affinity mask and the cgroups' quotas; `os.cpu_count` knows neither."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return max(1, min([cpus or 1, *_quotas(root)]))


def _quotas(root: Path) -> Iterator[int]:
    """Whole cores, at each level: a container's limit is at the top, a systemd unit's below it."""
    membership, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, path = line.split(":", 2)
        own = Path(path.lstrip("/"))
        for level in (own, *own.parents):
            if not controllers:
                yield from _quota(mount / level / "cpu.max")
            elif "cpu" in controllers.split(","):
                folder = mount / "cpu" / level
                yield from _quota(folder / "cpu.cfs_quota_us", folder / "cpu.cfs_period_us")


def _quota(*files: Path) -> Iterator[int]:
    if all(file.exists() for file in files):
        quota, period = " ".join(file.read_text() for file in files).split()
        if quota.isdigit():
            yield int(quota) // int(period)
