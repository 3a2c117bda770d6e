"""The CPUs that this process may use."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

_MEMBERSHIPS = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def usable_cpus() -> int:
    """By the affinity and the container's quota."""
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(cpus, cpu_quota() or cpus)


def cpu_quota() -> int | None:
    """The CPU time that Linux's control groups allow, in whole CPUs, rounded up. None is no limit."""
    quotas = [quota for folder in _cgroup_folders() if (quota := _quota_in(folder))]
    return math.ceil(min(quotas)) if quotas else None


def _cgroup_folders() -> Iterator[Path]:
    """The process's own groups and all above them. A container often sees its own group as the top one."""
    with contextlib.suppress(OSError):
        for line in _MEMBERSHIPS.read_text(errors="surrogateescape").splitlines():
            _, controllers, group = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                path = Path(group.lstrip("/"))
                yield from (_CGROUPS / controllers / each for each in (path, *path.parents))


def _quota_in(folder: Path) -> float | None:
    """Version 2 of control groups has one file, and version 1 has two. They write no limit as "max" and as -1."""
    for files in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        with contextlib.suppress(OSError, ValueError):
            quota, period = (int(word) for file in files for word in (folder / file).read_text().split())
            return quota / period if quota > 0 else None
    return None


@contextlib.contextmanager
def affinity_kept() -> Iterator[None]:
    """With OMP_PROC_BIND, OpenMP pins the thread that loads it to one CPU, and every later thread inherits that."""
    before = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
    yield
    if before is not None and os.sched_getaffinity(0) != before:
        os.sched_setaffinity(0, before)
