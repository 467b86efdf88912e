"""The models of finished jobs, with the most recently used kept in memory."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, BinaryIO

from cachetools import Cache, LRUCache

import tensorfill
from tensorfill.core.errors import InputError
from tensorfill.store.blobs import Blobs
from tensorfill.store.errors import ConflictError, NotFoundError
from tensorfill.store.jobs import Jobs
from tensorfill.store.records import UNFINISHED, earlier_key, model_key

if TYPE_CHECKING:
    from tensorfill.model import Model

# A model never changes, but another process may delete its job. This is how long that can go unseen.
TRUST_SECONDS = 1.0
# What a loaded model takes beside its arrays, so that many small ones count too.
OVERHEAD_BYTES = 200_000


@dataclass
class _Entry:
    model: Model
    size: int
    checked_at: float


class Models:
    def __init__(self, jobs: Jobs, blobs: Blobs, capacity: int) -> None:
        self._jobs, self._blobs = jobs, blobs
        # A model larger than the cache counts as filling it, so that the latest is kept whatever its size.
        room = max(capacity, 1)
        self._entries = LRUCache[tuple[str, str], _Entry](room, lambda entry: min(entry.size, room))
        self._entries_lock = threading.Lock()
        # Requests that miss together load once, and mostly leave other jobs' loads alone.
        self._load_locks = [threading.Lock() for _ in range(16)]

    def peek(self, owner: str, job_id: str) -> Model | None:
        """The model, if giving it takes no I/O and no lock."""
        entry = self._cached(owner, job_id)
        return entry.model if entry and time.monotonic() - entry.checked_at < TRUST_SECONDS else None

    def get(self, owner: str, job_id: str) -> Model:
        try:
            key = self.key(owner, job_id)
        except NotFoundError:
            self.forget(owner, job_id)
            raise
        if entry := self._cached(owner, job_id):
            return self._remember(owner, job_id, entry)
        with self._load_locks[hash(job_id) % len(self._load_locks)]:
            return self._remember(owner, job_id, self._cached(owner, job_id) or self._load(key))

    def earlier(self, job_id: str) -> Model | None:
        """The model that an update goes on from. An update that is run again has none."""
        with suppress(NotFoundError), self._blobs.open(earlier_key(job_id)) as file:
            return tensorfill.load(file)
        return None

    def open(self, owner: str, job_id: str) -> BinaryIO:
        """The model file."""
        return self._blobs.open(self.key(owner, job_id))

    def forget(self, owner: str, job_id: str) -> None:
        with self._entries_lock:
            self._entries.pop((owner, job_id), None)

    def _cached(self, owner: str, job_id: str) -> _Entry | None:
        """Needs no lock: the base class only reads, where `LRUCache` would reorder its entries."""
        try:
            return Cache.__getitem__(self._entries, (owner, job_id))
        except KeyError:
            return None

    def key(self, owner: str, job_id: str) -> str:
        """The key of the job's model file. If there is none, this raises the error that says why."""
        status, attempt = self._jobs.state(owner, job_id)
        if status in UNFINISHED:
            raise ConflictError(f"The job has not finished: it is {status}. Watch its events, or ask later.")
        if status != "succeeded":
            raise ConflictError(f"The job has no model: its status is {status}.")
        return model_key(job_id, attempt)

    def _load(self, key: str) -> _Entry:
        try:
            with self._blobs.open(key) as file:
                model = tensorfill.load(file)
        except InputError as error:
            raise ConflictError(
                f"The stored model cannot be read ({error.problem}). Run the job again."
            ) from error
        # A first query builds tables and loads kernels, which no event loop should wait for.
        model.query(model.observations.indices[:1], 0.9 if model.report.holdout else None)
        return _Entry(model, model.nbytes + OVERHEAD_BYTES, time.monotonic())

    def _remember(self, owner: str, job_id: str, entry: _Entry) -> Model:
        entry.checked_at = time.monotonic()
        with self._entries_lock:
            self._entries[owner, job_id] = entry
        return entry.model
