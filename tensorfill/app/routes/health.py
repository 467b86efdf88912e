"""Liveness, readiness and metrics."""

import asyncio

from fastapi import APIRouter, Request
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from starlette.concurrency import run_in_threadpool

from tensorfill.app.service import CurrentCaller, Service
from tensorfill.store.errors import UnavailableError

router = APIRouter(tags=["health"])


@router.get("/healthz")
async def check_liveness() -> dict[str, str]:
    """Answers as long as the process does."""
    return {"status": "ok"}


@router.get("/readyz")
async def check_readiness(request: Request) -> dict[str, str]:
    """Checks the database, the storage, the disk, and the broker or the local workers. A 503 names what is away."""
    service: Service = request.app.state.service
    parts = (service.store.database, service.store.blobs, service.store.space, service.dispatcher)
    if (
        service.probe is None or service.probe.done()
    ):  # shared, or in an outage probes would take every thread
        checks = (run_in_threadpool(part.check) for part in parts)
        service.probe = asyncio.gather(*checks, return_exceptions=True)
    if faults := [_describe(error) for error in await asyncio.shield(service.probe) if error is not None]:
        raise UnavailableError(" ".join(dict.fromkeys(faults)))
    return {"status": "ok"}


@router.get("/metrics", response_class=PlainTextResponse)
def read_metrics(caller: CurrentCaller) -> PlainTextResponse:
    """In Prometheus's text format."""
    return PlainTextResponse(
        generate_latest(caller.service.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4
    )


def _describe(error: BaseException) -> str:
    """Anyone may read this, so only the store's own words are given."""
    return str(error) if isinstance(error, UnavailableError) else f"A check raised {type(error).__name__}."
