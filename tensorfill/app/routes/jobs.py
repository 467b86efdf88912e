"""Submit, list, read, cancel and delete jobs."""

import asyncio
import re
from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from tensorfill.app import tasks
from tensorfill.app.intake.bodies import (
    NO_CONTROL_CHARACTERS,
    CheckedJobRequest,
    Id,
    JobRequest,
    Text,
    parse_job,
)
from tensorfill.app.intake.receiving import disconnection
from tensorfill.app.openapi import json_body
from tensorfill.app.service import Caller, CurrentCaller
from tensorfill.app.views import Job, JobPage, JobSummary
from tensorfill.core.parameters import Parameters
from tensorfill.store import records
from tensorfill.store.errors import BusyError, UnavailableError
from tensorfill.store.jobs import Submission

router = APIRouter(prefix="/v1/jobs", tags=["jobs"])

LONGEST_WAIT_SECONDS = 600

Prefer = Annotated[str | None, Header(description="`wait=N` waits up to N seconds for the job to finish.")]
IdempotencyKey = Annotated[
    str | None,
    Header(
        min_length=1,
        max_length=255,
        pattern=NO_CONTROL_CHARACTERS,
        description="Sending the same request again under the same key gives the same job.",
    ),
]


@router.post("", status_code=202, openapi_extra=json_body(JobRequest))
async def submit_job(
    request: Request,
    response: Response,
    caller: CurrentCaller,
    idempotency_key: IdempotencyKey = None,
    prefer: Prefer = None,
) -> Job:
    """Queue a fit. Once this has answered 202, the job ends exactly once, whatever dies on the way."""
    body = await caller.service.parser.parse(request, parse_job)
    if body.append is None:
        job = await run_in_threadpool(_submit, caller, body, idempotency_key)
    else:
        work = partial(tasks.submit_update, caller.owner, body, idempotency_key)
        job = await run_in_threadpool(
            caller.store.jobs.get, caller.owner, await caller.service.tasks.run(caller.owner, "append", work)
        )
    caller.service.dispatcher.ring()
    response.headers["Location"] = f"/v1/jobs/{job.id}"
    return await _wait(request, caller, job, prefer)


@router.get("")
def list_jobs(
    caller: CurrentCaller,
    status: Annotated[list[records.Status], Query(default_factory=list, description="May be repeated.")],
    name: Annotated[
        Text | None, Query(description="Text in the name, in any case, or the id's start.")
    ] = None,
    dataset: Annotated[Id | None, Query(description="The id of the data set that it uses.")] = None,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> JobPage:
    """Your jobs, newest first, without their parameters and reports."""
    found, total = caller.store.jobs.page(caller.owner, offset, limit, status, name, dataset)
    return JobPage(
        jobs=[JobSummary.model_validate(job) for job in found], total=total, offset=offset, limit=limit
    )


@router.get("/{job_id}")
async def read_job(job_id: str, request: Request, caller: CurrentCaller, prefer: Prefer = None) -> Job:
    """A job's status and latest progress, and its report once it has succeeded."""
    job = await run_in_threadpool(caller.store.jobs.get, caller.owner, job_id)
    return await _wait(request, caller, job, prefer)


@router.post("/{job_id}/cancel")
def cancel_job(job_id: str, caller: CurrentCaller) -> Job:
    """Stop a queued or running job. One that has finished stays as it is."""
    return Job.model_validate(caller.store.jobs.cancel(caller.owner, job_id))


@router.delete("/{job_id}", status_code=204)
def delete_job(job_id: str, caller: CurrentCaller) -> None:
    """Stop a job, and remove it with its events and files. Its data set stays."""
    caller.store.jobs.delete(caller.owner, job_id)
    caller.store.models.forget(caller.owner, job_id)


def _submit(caller: Caller, body: CheckedJobRequest, key: str | None) -> records.JobRecord:
    jobs = caller.store.jobs
    source, parameters, name = body.dataset or body.cells, body.parameters, body.name
    updates = dataset = None
    if body.job is not None:
        earlier = jobs.get(caller.owner, body.job)
        updates, dataset = earlier.updates, earlier.dataset
        source = jobs.cells(earlier.id) if updates or dataset is None else dataset
        parameters = parameters or records.parameters_to_run(earlier.parameters)
        name = earlier.name if name is None else name
    assert source is not None
    return jobs.submit(
        caller.owner,
        Submission(
            source, parameters or Parameters.model_validate({}), name, key, body.digest, updates, dataset
        ),
    )


async def _wait(request: Request, caller: Caller, job: records.JobRecord, prefer: str | None) -> Job:
    """Honour `Prefer: wait` where possible. It is only a preference, so it never turns into an error."""
    asked = re.search(r"\bwait\s*=\s*\"?([0-9]{1,9})", prefer or "", re.IGNORECASE)
    if asked and job.status in records.UNFINISHED:
        with suppress(BusyError, UnavailableError):
            caller.service.watcher.check_room(caller.owner)
            endings = [
                caller.service.watcher.wait_until_finished(caller.owner, job.id),
                disconnection(request),
            ]
            waits, seconds = list(map(asyncio.create_task, endings)), min(int(asked[1]), LONGEST_WAIT_SECONDS)
            try:
                await asyncio.wait(waits, timeout=seconds, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in waits:
                    task.cancel()
            job = await run_in_threadpool(caller.store.jobs.get, caller.owner, job.id)
    return Job.model_validate(job)
