"""A process that runs jobs under this one's supervision."""

import multiprocessing
import os
import signal
import socket
from contextlib import suppress
from functools import partial

from tensorfill.store.errors import UnavailableError
from tensorfill.store.settings import Settings
from tensorfill.store.store import Store
from tensorfill.worker import process


class WorkerProcess:
    """One that `is_express` runs only small jobs, and ends when there are none."""

    def __init__(self, settings: Settings, pool: str, is_express: bool = False) -> None:
        self._bell, ear = socket.socketpair()
        self._bell.setblocking(False)
        # Spawned, because a fork of a process with threads is not safe.
        context = multiprocessing.get_context("spawn")
        self._process = context.Process(target=_work, args=(settings, pool, ear, is_express), daemon=True)
        with ear:
            self._process.start()
        self.name = process.worker_name(pool, self._process.pid)

    @property
    def is_alive(self) -> bool:
        return self._process.is_alive()

    def ring(self) -> None:
        with suppress(OSError):  # it is dead, or has many rings still to hear
            self._bell.send(b"!")

    def kill(self) -> None:
        self._process.kill()
        self._process.join()

    def settle_if_dead(self, store: Store) -> bool:
        """Whether it is dead. Any job that it had goes back to the queue."""
        if (code := self._process.exitcode) is None:
            return False
        if code == -signal.SIGTERM:
            store.attempts.hand_back(self.name)
        else:
            how = signal.Signals(-code).name if code < 0 else f"exit code {code}"
            store.attempts.retry_jobs_of(self.name, process.death_cause(how))
        self._bell.close()
        return True


def _work(settings: Settings, pool: str, ear: socket.socket, is_express: bool) -> None:
    process.start_logging()
    store, name = Store(settings), process.worker_name(pool, os.getpid())
    process.end_with_parent(partial(store.attempts.retry_jobs_of, name, "its server died"))
    process.yield_to_requests()
    if not is_express:  # For that one, the others have filled the cache.
        process.compile_kernels(settings)
    from tensorfill.worker.run import run_job  # only here, because it imports Numba

    ear.setblocking(True)
    while is_express or ear.recv(2**16):
        with suppress(UnavailableError):
            while run_job(store, name, only_small=is_express):
                pass
        if is_express:
            return
