"""One more process, for as long as small jobs would otherwise wait behind long ones that hold every worker."""

from tensorfill.store.store import Store
from tensorfill.worker.worker_process import WorkerProcess

WAIT_SECONDS = 3


class Express:
    """A pool of one worker has none, as it was asked to run one job at a time."""

    def __init__(self, store: Store, pool: str) -> None:
        self._store, self._pool = store, pool
        self._worker: WorkerProcess | None = None

    def supervise(self) -> None:
        if self._worker is not None and self._worker.settle_if_dead(self._store):
            self._worker = None
        workers = self._store.settings.workers
        if (
            self._worker is None
            and workers > 1
            and self._store.attempts.is_holding_up_small_jobs(self._pool, workers, WAIT_SECONDS)
        ):
            self._worker = WorkerProcess(self._store.settings, self._pool, is_express=True)

    def stop(self) -> None:
        if self._worker is not None:
            self._worker.kill()
