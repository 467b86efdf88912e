"""The dispatcher that needs nothing else: worker processes under the server's own supervision."""

from contextlib import suppress

from tensorfill.store.errors import DiskFullError, UnavailableError
from tensorfill.store.store import Store
from tensorfill.worker import process
from tensorfill.worker.dispatcher import SUPERVISE_SECONDS, SWEEP_SECONDS, Dispatcher
from tensorfill.worker.express import Express
from tensorfill.worker.repeater import Repeater
from tensorfill.worker.worker_process import WorkerProcess


class LocalPool(Dispatcher):
    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self._name = process.new_pool_name()
        self._workers: list[WorkerProcess] = []
        self._express = Express(store, self._name)

    def start(self) -> None:
        self._workers = [
            WorkerProcess(self.store.settings, self._name) for _ in range(self.store.settings.workers)
        ]
        self._running.callback(self._stop_workers)
        self._running.enter_context(Repeater(self._replace_dead, SUPERVISE_SECONDS))
        self._running.enter_context(Repeater(self._express.supervise, SWEEP_SECONDS))
        super().start()

    def ring(self) -> None:
        for worker in self._workers:
            worker.ring()

    def check(self) -> None:
        if self._workers and not any(worker.is_alive for worker in self._workers):
            raise UnavailableError("No worker process is alive.")

    def _give_up_on(self, workers: set[str]) -> None:
        try:
            super()._give_up_on(workers)
        except DiskFullError:
            raise
        except UnavailableError:
            # A worker that froze while writing holds SQLite's one lock, and only its death frees that.
            for worker in self._workers:
                if worker.name in workers:
                    worker.kill()

    def _replace_dead(self) -> None:
        for place, worker in enumerate(self._workers):
            if worker.settle_if_dead(self.store):
                self._workers[place] = WorkerProcess(self.store.settings, self._name)
                self.ring()

    def _stop_workers(self) -> None:
        self._express.stop()
        for worker in self._workers:
            worker.kill()
        with suppress(UnavailableError):  # the leases will run out instead
            self.store.attempts.hand_back(self._name)
