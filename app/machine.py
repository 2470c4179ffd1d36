"""The cores and memory that this process may use, also within a container or service."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath


def usable_cores(root: Path = Path("/")) -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    quotas = _limits(root, "cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"], ["cpu.max"])
    return min([allowed or 1, *(math.ceil(quota / period) for quota, period in quotas)])


def usable_memory(root: Path = Path("/")) -> int:
    """In bytes. On Windows it is taken to be unlimited."""
    installed = sys.maxsize
    if sys.platform != "win32":
        installed = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    limits = _limits(root, "memory", ["memory.limit_in_bytes"], ["memory.max"])
    return min([installed, *(limit for (limit,) in limits)])


def _limits(
    root: Path, controller: str, version_1: list[str], version_2: list[str]
) -> Iterator[list[int]]:
    """The numbers in these files of the process's control group, and of each group above it."""
    memberships, mount = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, path = line.split(":", 2)
        own = PurePosixPath(path.lstrip("/"))
        for group in (own, *own.parents):
            if not controllers:
                yield from _limit(mount / group, version_2)
            elif controller in controllers.split(","):
                yield from _limit(mount / controller / group, version_1)


def _limit(folder: Path, files: list[str]) -> Iterator[list[int]]:
    """A group with no limit has no such file, or says "max" or -1."""
    with suppress(OSError):
        words = " ".join((folder / name).read_text() for name in files).split()
        if words[0].isdigit():
            yield [int(word) for word in words]
