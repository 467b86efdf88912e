"""Keeps an attempt's lease while it works, writes its progress in batches, and notices when it is over."""

import logging
import os
import time

from tensorfill.core.report import Progress
from tensorfill.store.attempts import Attempt
from tensorfill.store.store import Store
from tensorfill.worker.repeater import Repeater

log = logging.getLogger(__name__)

BEAT_SECONDS = 0.1
STOP_SECONDS = 3  # about what a new process costs


class AttemptOverError(Exception):
    """The job was cancelled, deleted or given to another worker."""


class Heartbeat(Repeater):
    def __init__(self, store: Store, attempt: Attempt) -> None:
        super().__init__(self._beat, BEAT_SECONDS, patience=None)
        self._attempts, self._attempt = store.attempts, attempt
        self._over_at: float | None = None
        self.unwritten: list[Progress] = []

    def record(self, progress: Progress) -> None:
        """The fit's callback. It never waits for the database."""
        self.check()
        self.unwritten.append(progress)

    def check(self) -> None:
        if self._over_at is not None:
            raise AttemptOverError

    def _beat(self) -> None:
        if self._over_at is not None:
            self._insist(self._over_at)
            return
        batch = self.unwritten[:]
        if batch or not self._attempts.is_fresh(self._attempt):
            if not self._attempts.renew(self._attempt, batch):
                self._over_at = time.monotonic()
            del self.unwritten[: len(batch)]

    def _insist(self, over_at: float) -> None:
        """Only its process's end interrupts a long iteration. The supervisor starts another."""
        if time.monotonic() - over_at > STOP_SECONDS:
            log.warning("job=%s attempt=%d stopped by force", self._attempt.job_id, self._attempt.number)
            os._exit(1)
