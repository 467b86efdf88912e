"""Plain threads for kernels that release the GIL. Unlike OpenMP's, they survive a fork."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from functools import cache

import numba
from threadpoolctl import ThreadpoolController

from tensorfill.core import machine

# Waking a thread takes about as long as this many multiplications.
WORTH_A_THREAD = 10_000_000
_local = threading.local()


@cache
def _most_threads() -> int:
    return int(numba.config.NUMBA_NUM_THREADS) if "NUMBA_NUM_THREADS" in os.environ else machine.cpus()


@cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(_most_threads(), "tensorfill")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def thread_count() -> int:
    """The CPUs that the process may use, unless NUMBA_NUM_THREADS or `limited_threads` says fewer."""
    return int(getattr(_local, "limit", 0)) or _most_threads()


@contextmanager
def limited_threads(count: int) -> Iterator[None]:
    before = thread_count()
    _local.limit = min(count, before)
    try:
        yield
    finally:
        _local.limit = before


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """BLAS threads would fight ours, and would make results depend on their number."""
    with _blas().limit(limits=1, user_api="blas"):
        yield


def for_each[Item](work: Callable[[Item], object], items: Sequence[Item]) -> None:
    """Do every item, each on whichever thread is free. Work inside an item stays on its thread."""
    waiting = iter(items)

    def drain() -> None:
        with limited_threads(1):
            for one in waiting:
                work(one)

    if len(items) == 1:
        work(items[0])
        return
    helpers = [_pool().submit(drain) for _ in range(min(thread_count(), len(items)) - 1)]
    try:
        drain()
    finally:
        wait([helper for helper in helpers if not helper.cancel()])
    for helper in helpers:
        if not helper.cancelled():
            helper.result()


def for_ranges(work: Callable[[int, int], object], count: int, cost: float) -> None:
    """Call work(first, last) on ranges that cover 0..count. `cost` is in multiplications, for all."""
    if cost < 2 * WORTH_A_THREAD or (threads := thread_count()) == 1:
        work(0, count)
        return
    parts = min(count, 8 * threads, int(cost / WORTH_A_THREAD))
    if parts > threads:
        parts -= parts % threads
    for_each(lambda part: work(count * part // parts, count * (part + 1) // parts), range(parts))


def in_threads[Item](work: Callable[[int], Item], numbers: range) -> list[Item]:
    """Each number's result, in order."""
    results: dict[int, Item] = {}
    for_each(lambda number: results.update({number: work(number)}), numbers)
    return [results[number] for number in numbers]
