"""How many cores this process may use."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path


def cores(root: Path = Path("/")) -> int:
    """Those that it may run on, or its container's CPU quota, rounded up, if that is less."""
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min([allowed, *map(math.ceil, _quotas(root))])


def _quotas(root: Path) -> Iterator[float]:
    """In cores, of the process's control group and of each above it."""
    with suppress(OSError):  # Only Linux has control groups.
        for line in (root / "proc/self/cgroup").read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            is_version_1 = "cpu" in controllers.split(",")
            if is_version_1 or not controllers:
                names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if is_version_1 else ("cpu.max",)
                top, own = root / "sys/fs/cgroup" / ("cpu" if is_version_1 else ""), Path(group.lstrip("/"))
                for folder in (own, *own.parents):
                    with suppress(OSError):
                        quota, period = " ".join((top / folder / name).read_text() for name in names).split()
                        if quota not in ("max", "-1"):
                            yield int(quota) / int(period)
