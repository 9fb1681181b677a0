"""The cores and the memory that this process may use."""

import math
import os
from pathlib import Path

_CGROUP_QUOTA = Path("/sys/fs/cgroup/cpu.max")
# Under cgroup versions 2 and 1.
_CGROUP_MEMORY = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def available_cores() -> int:
    """The cores that the affinity mask and a container's quota allow.

    OpenBLAS and numba both overlook the quota, and would oversubscribe a pod.
    """
    cores = os.process_cpu_count() or 1
    if _CGROUP_QUOTA.exists():
        quota, period = _CGROUP_QUOTA.read_text().split()
        if quota != "max":
            return min(cores, math.ceil(int(quota) / int(period)))
    return cores


def available_bytes() -> int:
    """The machine's memory, or a container's limit if that is less."""
    limits = [path.read_text().strip() for path in map(Path, _CGROUP_MEMORY) if path.exists()]
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    return min([physical, *(int(limit) for limit in limits if limit != "max")])
