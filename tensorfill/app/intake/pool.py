"""Processes for work that would hold the GIL, and so stall every other request."""

import asyncio
import multiprocessing
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from typing import TypeVar

from pebble import ProcessExpired, ProcessPool

T = TypeVar("T")


class Pool:
    """Starts its processes as they are needed. A death, or a cancelled task, ends only that task's process.

    Each has a pebble pool to itself. In a shared one they would all start at once, all stop if an idle one
    died, and all wait on the lock of one that died while it answered.
    """

    def __init__(self, size: int, prepare: Callable[[], None]) -> None:
        self._new = partial(ProcessPool, 1, initializer=prepare, context=multiprocessing.get_context("spawn"))
        self._processes = [self._new() for _ in range(size)]
        self._free_slots = asyncio.LifoQueue[int]()
        for slot in range(size):
            self._free_slots.put_nowait(slot)

    def start(self) -> None:
        self._processes[-1].schedule(int)

    def close(self) -> None:
        for process in self._processes:
            _end(process)

    async def run(self, work: Callable[[], T]) -> T:
        """`work` and its result must survive pickling. Raises `BrokenProcessPool` if it dies twice."""
        slot = await self._free_slots.get()
        try:
            return await self._run_in(slot, work)
        except BrokenProcessPool:  # perhaps it died before it got the work
            return await self._run_in(slot, work)
        finally:
            self._free_slots.put_nowait(slot)

    async def _run_in(self, slot: int, work: Callable[[], T]) -> T:
        process = self._processes[slot]
        with suppress(ProcessExpired, BrokenProcessPool):
            if process.active:
                # An empty task follows, since both sides keep a result, however large, until the next.
                result, _ = await asyncio.gather(
                    asyncio.wrap_future(process.schedule(work)), asyncio.wrap_future(process.schedule(int))
                )
                return result
        self._processes[slot] = self._new()
        await asyncio.to_thread(_end, process)
        raise BrokenProcessPool


def _end(process: ProcessPool) -> None:
    process.stop()  # type: ignore[no-untyped-call]
    process.join()
