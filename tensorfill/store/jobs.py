"""Jobs as their owners see them: submit, read, list, cancel, delete."""

import logging
from collections.abc import Collection
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import sqlalchemy as sa

from tensorfill.archive.cells import read_cells, write_cells
from tensorfill.core.errors import InputError
from tensorfill.core.observations import Observations
from tensorfill.core.parameters import Parameters
from tensorfill.store import records
from tensorfill.store.admission import admit
from tensorfill.store.blobs import Blobs
from tensorfill.store.database import Database
from tensorfill.store.errors import BusyError, DiskFullError, NotFoundError
from tensorfill.store.outcomes import end_job
from tensorfill.store.records import UNFINISHED, Event, JobRecord, JobSummaryRecord, Status
from tensorfill.store.schema import datasets, events, jobs
from tensorfill.store.settings import Settings
from tensorfill.store.space import Space

if TYPE_CHECKING:
    from tensorfill.model import Model

_SHORTEST_ID = 8  # a shorter search would match ids by chance

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Submission:
    source: Observations | str  # the cells, or a data set's id
    parameters: Parameters
    name: str | None = None
    idempotency_key: str | None = None
    request_digest: str | None = None  # tells a retry from another request under the same key
    # For a job that adds cells to another's, and whose `source` has them all:
    updates: str | None = None
    dataset: str | None = None  # where the added cells came from
    earlier: Model | None = None  # to go on from; with none, the cells are fitted afresh


class Jobs:
    def __init__(self, settings: Settings, database: Database, blobs: Blobs, space: Space) -> None:
        self._settings, self._database, self._blobs, self._space = settings, database, blobs, space

    def submit(self, owner: str, submission: Submission) -> JobRecord:
        """Queue a job, or return the one that its idempotency key has already made."""
        job_id, source = records.new_id(), submission.source
        if isinstance(source, str):
            return self._insert(owner, job_id, submission, size=0)
        admit(self._settings, source.shape, len(source), submission.parameters)
        size = source.indices.nbytes + source.values.nbytes
        size *= 1 if submission.earlier is None else 2
        with self._database.read() as connection:
            if earlier := self._earlier_job(connection, owner, submission):
                return earlier
            self._check_caps(connection, owner, size)
        with self._space.staging(records.job_folder(job_id)):
            with self._blobs.write(records.cells_key(job_id)) as file:
                write_cells(file, source)
            if submission.earlier is not None:
                with self._blobs.write(records.earlier_key(job_id)) as file:
                    submission.earlier.save(file)
            job = self._insert(owner, job_id, submission, size)
        if job.id != job_id:
            self._space.clear(records.job_folder(job_id))
        return job

    def _insert(self, owner: str, job_id: str, submission: Submission, size: int) -> JobRecord:
        source, parameters = submission.source, submission.parameters
        with self._database.write(lock=owner) as connection:
            if earlier := self._earlier_job(connection, owner, submission):
                return earlier
            if isinstance(source, str):
                shape, observed = _dataset_size(connection, owner, source)
                admit(self._settings, shape, observed, parameters)
            else:
                shape, observed = source.shape, len(source)
                if submission.dataset is not None:  # It may have been deleted meanwhile.
                    _dataset_size(connection, owner, submission.dataset)
            self._check_caps(connection, owner, size)
            values = {
                "id": job_id,
                "owner": owner,
                "name": submission.name,
                "status": "queued",
                "dataset": source if isinstance(source, str) else submission.dataset,
                "updates": submission.updates,
                "shape": shape,
                "observed": observed,
                "method": parameters.method,
                "parameters": parameters.model_dump(mode="json", exclude_unset=True),
                "idempotency_key": submission.idempotency_key,
                "request_digest": submission.request_digest,
                "bytes": size,
                "attempt": 0,
                "failures": 0,
                "last_event": 0,
            }
            insert = sa.insert(jobs).values(created_at=self._database.now).returning(jobs)
            job = JobRecord.model_validate(connection.execute(insert, values).one())
            self._space.keep(connection, records.job_folder(job_id))
        log.info("job=%s queued", job_id)
        return job

    def _earlier_job(self, connection: sa.Connection, owner: str, submission: Submission) -> JobRecord | None:
        if submission.idempotency_key is None:
            return None
        same_key = jobs.c.idempotency_key == submission.idempotency_key
        row = connection.execute(sa.select(jobs).where(jobs.c.owner == owner, same_key)).first()
        if row and row.request_digest != submission.request_digest:
            raise InputError("Idempotency-Key", "was used for a different request; send a new key")
        return JobRecord.model_validate(row) if row else None

    def _check_caps(self, connection: sa.Connection, owner: str, size: int) -> None:
        queued = _count(connection, jobs.c.owner == owner, jobs.c.status == "queued")
        if queued >= self._settings.max_queued_jobs:
            raise BusyError(
                f"This token has reached its cap on queued jobs, {self._settings.stated('max_queued_jobs')}. "
                "Wait for some to start, or cancel some."
            )
        self._space.check_room(connection, owner, size)

    def get(self, owner: str, job_id: str) -> JobRecord:
        with self._database.read() as connection:
            return JobRecord.model_validate(_owned(connection, owner, job_id, sa.select(jobs)))

    def state(self, owner: str, job_id: str) -> tuple[Status, int]:
        """The status and the attempt, for less than `get` costs."""
        with self._database.read() as connection:
            row = _owned(connection, owner, job_id, sa.select(jobs.c.status, jobs.c.attempt))
        return row.status, row.attempt

    def cells(self, job_id: str) -> Observations:
        """The cells that came with a job which has no data set, or all those of an update."""
        with self._blobs.open(records.cells_key(job_id)) as file:
            return read_cells(file)

    def page(
        self,
        owner: str,
        offset: int,
        limit: int,
        statuses: Collection[Status] = (),
        name: str | None = None,
        dataset: str | None = None,
    ) -> tuple[list[JobSummaryRecord], int]:
        """Some of the jobs that match, newest first, and the number that match in all."""
        conditions = [jobs.c.owner == owner]
        if statuses:
            conditions.append(jobs.c.status.in_(set(statuses)))
        if name:
            is_named = jobs.c.name.icontains(name, autoescape=True)
            is_long = len(name) >= _SHORTEST_ID
            conditions.append(is_named | jobs.c.id.startswith(name, autoescape=True) if is_long else is_named)
        if dataset:
            conditions.append(jobs.c.dataset == dataset)
        query = sa.select(*(jobs.c[field] for field in JobSummaryRecord.model_fields)).where(*conditions)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(jobs.c.number.desc()).offset(offset).limit(limit))
            return [JobSummaryRecord.model_validate(row) for row in rows], _count(connection, *conditions)

    def count(self, status: Status) -> int:
        """The number of such jobs, over all owners."""
        with self._database.read() as connection:
            return _count(connection, jobs.c.status == status)

    def cancel(self, owner: str, job_id: str) -> JobRecord:
        """End an unfinished job. Its worker finds out at its next heartbeat."""
        with self._database.write() as connection:
            self._stop(connection, owner, job_id)
        return self.get(owner, job_id)

    def delete(self, owner: str, job_id: str) -> None:
        try:
            self._delete(owner, job_id)
        except DiskFullError:  # Its files must first make room for the record of their going.
            self.state(owner, job_id)
            self._blobs.remove(records.job_folder(job_id))
            self._delete(owner, job_id)

    def _delete(self, owner: str, job_id: str) -> None:
        folder = records.job_folder(job_id)
        with self._database.write() as connection:
            self._stop(connection, owner, job_id)
            connection.execute(sa.delete(jobs).where(jobs.c.id == job_id))
            # Due later as well, in case a worker is writing there now.
            self._space.discard(connection, folder, after=self._settings.lease_seconds)
        self._space.clear(folder)
        log.info("job=%s deleted", job_id)

    def _stop(self, connection: sa.Connection, owner: str, job_id: str) -> None:
        row = _owned(connection, owner, job_id, sa.select(jobs.c.status, jobs.c.attempt).with_for_update())
        if row.status == "running":
            folder = records.attempt_folder(job_id, row.attempt)
            self._space.discard(connection, folder, after=self._settings.lease_seconds)
        if row.status in UNFINISHED:
            end_job(self._database, connection, job_id, "cancelled")
            log.info("job=%s cancelled", job_id)

    def events(self, job_id: str, after: int, last: int, limit: int = 1000) -> list[Event]:
        query = (
            sa.select(events.c.number, events.c.kind, events.c.data).order_by(events.c.number).limit(limit)
        )
        with self._database.read() as connection:
            rows = connection.execute(
                query.where(events.c.job == job_id, events.c.number.between(after + 1, last))
            )
            return [Event(*row) for row in rows]

    def poll(self, job_ids: Collection[str]) -> dict[str, tuple[bool, int]]:
        """For each job that exists: whether it has finished, and the number of its last event."""
        with self._database.read() as connection:
            rows = connection.execute(_POLL, {"ids": list(job_ids)})
            return {job_id: (status not in UNFINISHED, last) for job_id, status, last in rows}


_POLL = sa.select(jobs.c.id, jobs.c.status, jobs.c.last_event).where(
    jobs.c.id.in_(sa.bindparam("ids", expanding=True))
)


def _owned(connection: sa.Connection, owner: str, job_id: str, query: sa.Select[*tuple[Any, ...]]) -> Any:
    query = query.where(jobs.c.id == job_id, jobs.c.owner == owner)
    if job_id.isalnum() and (row := connection.execute(query).first()):  # PostgreSQL refuses a NUL
        return row
    raise NotFoundError("There is no such job.")


def _count(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> int:
    return connection.execute(sa.select(sa.func.count()).select_from(jobs).where(*conditions)).scalar_one()


def _dataset_size(connection: sa.Connection, owner: str, dataset_id: str) -> tuple[tuple[int, ...], int]:
    query = sa.select(datasets.c.shape, datasets.c.observed).with_for_update(read=True)
    row = connection.execute(query.where(datasets.c.id == dataset_id, datasets.c.owner == owner)).first()
    if row is None:
        raise NotFoundError("There is no such data set.")
    return tuple(row.shape), row.observed
