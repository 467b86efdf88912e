"""What the two dispatchers share.

The queue is in SQL, and a worker claims the job whose turn it is. A dispatcher only rings for
workers, so a ring that is lost or repeated can neither lose nor repeat a job.
"""

from abc import ABC, abstractmethod
from contextlib import ExitStack
from functools import partial

from tensorfill.store.store import Store
from tensorfill.store.sweeper import tidy
from tensorfill.worker.repeater import Repeater

SWEEP_SECONDS = 1.0
SUPERVISE_SECONDS = 0.25


class Dispatcher(ABC):
    def __init__(self, store: Store) -> None:
        self.store = store
        self._running = ExitStack()
        self._overdue: set[str] = set()

    def start(self) -> None:
        self._running.enter_context(Repeater(self.sweep, SWEEP_SECONDS))
        self._running.enter_context(
            Repeater(partial(tidy, self.store), self.store.settings.lease_seconds / 2)
        )

    def stop(self) -> None:
        self._running.close()

    @abstractmethod
    def ring(self) -> None:
        """Say that a job is waiting. This neither blocks nor fails."""

    @abstractmethod
    def check(self) -> None:
        """Raise `UnavailableError` if workers cannot be reached."""

    def sweep(self) -> None:
        # Overdue twice in a row: after an outage or a laptop's sleep, live workers need a moment to renew.
        before, self._overdue = self._overdue, self.store.attempts.overdue_workers()
        if silent := before & self._overdue:
            self._give_up_on(silent)
        self.ring()

    def _give_up_on(self, workers: set[str]) -> None:
        self.store.attempts.retry_expired(workers)
