"""Processes for work that could stall every other request, or take all the memory."""

import asyncio
import multiprocessing
import os
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from functools import partial
from time import monotonic

import psutil
from pebble import ProcessExpired, ProcessPool

from tensorfill.core.errors import TooLargeError
from tensorfill.store.settings import Settings

PROCESSES, FOR_EACH_OWNER = 4, 2
WATCH_SECONDS = 0.02


class Pool:
    """Starts its processes as they are needed. A death, a limit or a cancelled task ends only that task's process.

    Each has a pebble pool to itself. In a shared one they would all start at once, all stop if an idle one
    died, and all wait on the lock of one that died while it answered.
    """

    def __init__(self, settings: Settings, prepare: Callable[[], None]) -> None:
        self._settings, self._new = settings, partial(_Process, prepare)
        self._processes = [self._new() for _ in range(PROCESSES)]
        self._turns: dict[str, asyncio.Semaphore] = defaultdict(lambda: asyncio.Semaphore(FOR_EACH_OWNER))
        self._free_slots = asyncio.LifoQueue[int]()
        for slot in range(PROCESSES):
            self._free_slots.put_nowait(slot)

    def start(self) -> None:
        self._processes[-1].pool.schedule(int)

    def close(self) -> None:
        for process in self._processes:
            process.end()

    async def run[T](self, owner: str, field: str, work: Callable[[], T]) -> T:
        """`work` and its result must survive pickling. `field` is the part of the request that a refusal blames."""
        async with self._turns[owner]:
            slot = await self._free_slots.get()
            try:
                return await self._run_in(slot, field, work)
            finally:
                self._free_slots.put_nowait(slot)

    async def _run_in[T](self, slot: int, field: str, work: Callable[[], T]) -> T:
        settings = self._settings
        if not await self._processes[slot].is_fit(settings.max_task_bytes // 2):
            await self._replace(slot)
        try:
            return await self._processes[slot].run(work, settings.max_task_bytes, settings.max_task_seconds)
        except asyncio.CancelledError:
            await asyncio.shield(self._replace(slot))
            raise
        except _TooSlowError:
            problem = f"takes more seconds than this server's limit of {settings.stated('max_task_seconds')}"
        except MemoryError:
            problem = (
                f"needs more memory than this server has for it, at most {settings.stated('max_task_bytes')}"
            )
        except ProcessExpired, BrokenProcessPool:
            problem = (
                "ended the process that worked on it, most likely by needing more memory than the server has"
            )
        await self._replace(slot)
        raise TooLargeError(field, problem)

    async def _replace(self, slot: int) -> None:
        old, self._processes[slot] = self._processes[slot], self._new()
        await asyncio.to_thread(old.end)


class _TooSlowError(Exception):
    pass


class _Process:
    def __init__(self, prepare: Callable[[], None]) -> None:
        self.pool = ProcessPool(1, initializer=prepare, context=multiprocessing.get_context("spawn"))
        self._process: psutil.Process | None = None

    async def is_fit(self, most_bytes: int) -> bool:
        """Whether it answers, and holds little from earlier tasks. If so, any failure is the next task's doing."""
        with suppress(ProcessExpired, BrokenProcessPool, psutil.Error):
            if self.pool.active:
                return bool((await self._found()).memory_info().rss < most_bytes)
        return False

    async def run[T](self, work: Callable[[], T], most_bytes: int, seconds: float) -> T:
        process, deadline = self._process or await self._found(), monotonic() + seconds
        result: asyncio.Future[T] = asyncio.wrap_future(self.pool.schedule(work))
        self.pool.schedule(int)  # Both sides keep a result, however large, until the next.
        try:
            while not (await asyncio.wait([result], timeout=WATCH_SECONDS))[0]:
                with suppress(psutil.Error):
                    if _private_bytes(process) > most_bytes:
                        raise MemoryError
                if monotonic() > deadline:
                    raise _TooSlowError
            return result.result()
        finally:
            if result.cancel():
                with suppress(psutil.Error):
                    process.kill()

    def end(self) -> None:
        self.pool.stop()  # type: ignore[no-untyped-call]
        self.pool.join()

    async def _found(self) -> psutil.Process:
        self._process = psutil.Process(await asyncio.wrap_future(self.pool.schedule(os.getpid)))
        return self._process


def _private_bytes(process: psutil.Process) -> int:
    """Not those of a mapped file, which the system can take back."""
    memory = process.memory_info()
    return int(memory.rss - getattr(memory, "shared", 0))
