"""Jobs as workers see them: claim one, renew its lease, and end it or give it back.

Every write names its attempt, and does nothing unless that attempt is still the running one.
"""

import json
import logging
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from tensorfill.core.parameters import Parameters
from tensorfill.core.report import Progress, Report
from tensorfill.store.database import Database
from tensorfill.store.outcomes import end_job
from tensorfill.store.queue import IS_SMALL, next_job
from tensorfill.store.records import attempt_folder, parameters_to_run
from tensorfill.store.schema import events, jobs
from tensorfill.store.settings import Settings
from tensorfill.store.space import Space

log = logging.getLogger(__name__)

FRESH_SHARE = 0.8


@dataclass(frozen=True)
class Attempt:
    job_id: str
    number: int
    dataset: str | None  # whose cells it fits, unless it has its own
    is_update: bool
    stored_parameters: Mapping[str, Any]
    first_event: int  # the number of its `started` event, from which its iterations count on

    @property
    def parameters(self) -> Parameters:
        """Checked here and not in the claim, so that a job which this version cannot run fails and says why."""
        return parameters_to_run(self.stored_parameters)

    @property
    def is_running(self) -> sa.ColumnElement[bool]:
        return sa.and_(jobs.c.id == self.job_id, jobs.c.attempt == self.number, jobs.c.status == "running")


class Attempts:
    def __init__(self, settings: Settings, database: Database, space: Space) -> None:
        self._settings, self._database, self._space = settings, database, space
        self._lease_end = database.now + settings.lease_seconds

    def is_holding_up_small_jobs(self, pool: str, workers: int, seconds: float) -> bool:
        """Whether all the workers of a pool have been at their jobs, and a small job in the queue, for so long."""
        before = self._database.now - seconds
        is_busy = (
            (jobs.c.status == "running")
            & jobs.c.worker.startswith(pool, autoescape=True)
            & (jobs.c.started_at < before)
        )
        with self._database.read() as connection:
            busy = connection.execute(sa.select(sa.func.count()).where(is_busy)).scalar_one()
            return (
                busy >= workers and next_job(connection, IS_SMALL & (jobs.c.created_at < before)) is not None
            )

    def claim(self, worker: str, only_small: bool = False) -> Attempt | None:
        """Start the job whose turn it is, if there is one."""
        with self._database.read() as connection:
            if (chosen := next_job(connection, IS_SMALL if only_small else sa.true())) is None:
                return None
        with self._database.write() as connection:
            job = connection.execute(
                sa.update(jobs)
                .where(jobs.c.number == chosen.with_for_update(skip_locked=True).scalar_subquery())
                .values(status="running", attempt=jobs.c.attempt + 1, last_event=jobs.c.last_event + 1)
                .values(worker=worker, lease_ends_at=self._lease_end, started_at=self._database.now)
                .returning(jobs)
            ).first()
            if job is None:
                return None
            data = json.dumps({"attempt": job.attempt, "reason": job.setback})
            connection.execute(
                sa.insert(events), {"job": job.id, "number": job.last_event, "kind": "started", "data": data}
            )
        log.info("job=%s attempt=%d started on %s", job.id, job.attempt, worker)
        return Attempt(
            job.id,
            job.attempt,
            None if job.updates else job.dataset,
            bool(job.updates),
            job.parameters,
            job.last_event,
        )

    def is_fresh(self, attempt: Attempt) -> bool:
        """Whether the attempt is the running one, with too much of its lease left to need renewing."""
        ample = jobs.c.lease_ends_at > self._database.now + FRESH_SHARE * self._settings.lease_seconds
        with self._database.read() as connection:
            return connection.scalar(sa.select(jobs.c.id).where(attempt.is_running, ample)) is not None

    def renew(self, attempt: Attempt, progress: Sequence[Progress] = ()) -> bool:
        """Extend the lease and add progress events, unless the attempt is over. Safe to repeat."""
        steps = [step.model_dump() | {"attempt": attempt.number} for step in progress]
        rows: list[dict[str, Any]] = [
            {
                "number": attempt.first_event + step["iteration"],
                "data": json.dumps(step, separators=(",", ":")),
            }
            for step in steps
        ]
        update = sa.update(jobs).where(attempt.is_running).values(lease_ends_at=self._lease_end)
        if rows:
            size = sum(len(row["data"]) for row in rows)
            update = update.values(
                progress=steps[-1], last_event=rows[-1]["number"], bytes=jobs.c.bytes + size
            )
        with self._database.write() as connection:
            if not connection.execute(update).rowcount:
                return False
            if rows:
                insert = self._database.upsert(events).values(job=attempt.job_id, kind="progress")
                connection.execute(insert.on_conflict_do_nothing(), rows)
        return True

    def succeed(self, attempt: Attempt, report: Report, size: int) -> bool:
        """Call once the model is in place. False means that it is not wanted. Safe to repeat."""
        with self._database.write() as connection:
            same = sa.and_(jobs.c.id == attempt.job_id, jobs.c.attempt == attempt.number)
            status = connection.scalar(sa.select(jobs.c.status).where(same).with_for_update())
            if status != "running":
                return bool(status == "succeeded")
            values: dict[str, Any] = {"report": report.model_dump(mode="json"), "bytes": jobs.c.bytes + size}
            if report.holdout is not None:
                values |= {
                    "holdout_rmse": report.holdout.rmse,
                    "relative_error": report.holdout.relative_error,
                }
            end_job(self._database, connection, attempt.job_id, "succeeded", **values)
        log.info("job=%s attempt=%d succeeded", attempt.job_id, attempt.number)
        return True

    def fail(self, attempt: Attempt, error: str) -> None:
        """End the job, for a cause that another attempt would meet too."""
        with self._database.write() as connection:
            for job in self._take_back(connection, attempt.is_running):
                self._fail(connection, job, error)

    def retry(self, attempt: Attempt, cause: str) -> None:
        self._requeue(attempt.is_running, cause)

    def retry_jobs_of(self, worker: str, cause: str) -> None:
        self._requeue(jobs.c.worker == worker, cause)

    def retry_expired(self, workers: Collection[str]) -> None:
        """Requeue these workers' jobs, unless they have renewed their leases after all."""
        expired = sa.and_(jobs.c.worker.in_(workers), jobs.c.lease_ends_at < self._database.now)
        self._requeue(expired, "its worker stopped answering", skip_locked=True)

    def hand_back(self, pool: str) -> None:
        """Requeue the jobs of all workers whose names start so, at no cost in attempts."""
        self._requeue(jobs.c.worker.startswith(pool, autoescape=True), "its worker was shut down", failures=0)

    def overdue_workers(self) -> set[str]:
        overdue = sa.and_(jobs.c.status == "running", jobs.c.lease_ends_at < self._database.now)
        with self._database.read() as connection:
            return set(connection.scalars(sa.select(jobs.c.worker).where(overdue)))

    def _requeue(
        self, which: sa.ColumnElement[bool], cause: str, failures: int = 1, skip_locked: bool = False
    ) -> None:
        with self._database.write() as connection:
            for job in self._take_back(connection, which, skip_locked):
                lost = job.failures + failures
                if failures and lost >= self._settings.max_attempts:
                    self._fail(connection, job, f"Gave up after {lost} attempts. The last time, {cause}.")
                    continue
                connection.execute(
                    sa.update(jobs)
                    .where(jobs.c.id == job.id)
                    .values(status="queued", failures=lost, setback=cause, progress=None)
                    .values(worker=None, lease_ends_at=None, started_at=None)
                )
                log.warning("job=%s attempt=%d requeued: %s", job.id, job.attempt, cause)

    def _take_back(
        self, connection: sa.Connection, which: sa.ColumnElement[bool], skip_locked: bool = False
    ) -> Sequence[Any]:
        """Lock some running jobs, and give up whatever their attempts have written."""
        query = sa.select(jobs.c.id, jobs.c.attempt, jobs.c.failures).where(jobs.c.status == "running", which)
        rows = connection.execute(query.with_for_update(skip_locked=skip_locked)).all()
        for job in rows:
            self._space.discard(connection, attempt_folder(job.id, job.attempt), self._settings.lease_seconds)
        return rows

    def _fail(self, connection: sa.Connection, job: Any, error: str) -> None:
        end_job(self._database, connection, job.id, "failed", error=error)
        log.warning("job=%s attempt=%d failed: %s", job.id, job.attempt, error)
