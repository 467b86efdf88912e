"""The memory and the CPUs that this process may use. In a container that is less than the machine has."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from math import ceil
from pathlib import Path

_GROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")


@cache
def memory() -> int:
    import psutil

    limits = [int(words[0]) for name in ("memory.max", "memory.limit_in_bytes") for words in _settings(name)]
    return min(int(psutil.virtual_memory().total), *limits, 2**62)


@cache
def cpus() -> int:
    shares = [int(quota) / int(period) for quota, period in _settings("cpu.max")]
    shares += [int(quota) / int(period) for (quota,), (period,) in _version_1_quotas()]
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return max(1, ceil(min([allowed, *shares])))


def _version_1_quotas() -> Iterator[tuple[list[str], list[str]]]:
    pairs = zip(_settings("cpu.cfs_quota_us", keeps_unset=True), _settings("cpu.cfs_period_us"), strict=False)
    return (pair for pair in pairs if pair[0][0].isdigit())


def _settings(name: str, keeps_unset: bool = False) -> Iterator[list[str]]:
    """The words of a control group's file, for the process's own group and each one above it."""
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            for folder in (own := Path(group.lstrip("/")), *own.parents):
                with suppress(OSError):
                    words = (_GROUPS / controllers / folder / name).read_text().split()
                    if keeps_unset or words[0].isdigit():
                        yield words
