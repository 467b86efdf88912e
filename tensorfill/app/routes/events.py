"""A job's progress, as server-sent events."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Header, Response
from fastapi.sse import KEEPALIVE_COMMENT, EventSourceResponse, format_sse_event
from starlette.concurrency import run_in_threadpool

from tensorfill.app.service import Caller, CurrentCaller
from tensorfill.app.views import Job
from tensorfill.store.errors import NotFoundError, UnavailableError

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["jobs"])

KEEPALIVE_SECONDS = 15
HEADERS = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


@router.get("/events", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}})
async def watch_job(
    job_id: str,
    caller: CurrentCaller,
    last_event_id: Annotated[int, Header(ge=0, lt=2**31, description="Resume after this event.")] = 0,
) -> Response:
    """Replays what has happened, then follows the job.

    `started` opens each attempt, with its number and the `reason` that the last one was lost.
    `progress` is one iteration. `done` holds the job, and ends the stream.
    If the stream ends without `done`, connect again with `Last-Event-ID`.
    """
    await run_in_threadpool(caller.store.jobs.state, caller.owner, job_id)  # a 404 is too late once streaming
    caller.service.watcher.check_room(caller.owner)
    return EventSourceResponse(_stream(caller, job_id, last_event_id), headers=HEADERS)


async def _stream(caller: Caller, job_id: str, sent: int) -> AsyncIterator[bytes]:
    """Sends events by the batch, formatted once for all the streams of a job."""
    watcher = caller.service.watcher
    with watcher.follow(caller.owner, job_id) as (feed, news), suppress(NotFoundError, UnavailableError):
        while not watcher.closed:
            news.clear()
            if sent < (feed.last_event or 0):
                batch = await watcher.batch_after(job_id, feed, sent)
                if batch.last == sent:
                    return  # the job was deleted
                sent = batch.last
                yield batch.text
            elif feed.finished:
                job = Job.model_validate(await run_in_threadpool(caller.store.jobs.get, caller.owner, job_id))
                number = (feed.last_event or 0) + 1
                yield format_sse_event(data_str=job.model_dump_json(), event="done", id=str(number))
                return
            elif not await _is_set_within(news, KEEPALIVE_SECONDS):
                yield KEEPALIVE_COMMENT


async def _is_set_within(event: asyncio.Event, seconds: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()
    return event.is_set()
