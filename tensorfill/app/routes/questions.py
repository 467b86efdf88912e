"""Ask a finished job for draws, totals, its highest or least sure gaps, and the cells that look wrong."""

from functools import partial
from pathlib import Path
from typing import Annotated

import orjson
from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from tensorfill.app import questions, tasks
from tensorfill.app.answers import JSON
from tensorfill.app.intake.bodies import parse, refuse_many_rows
from tensorfill.app.intake.receiving import while_connected
from tensorfill.app.openapi import json_body
from tensorfill.app.questions import Question, SampleRequest, SuspectsRequest, TopRequest, TotalRequest
from tensorfill.app.service import Caller, CurrentCaller

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])


@router.post("/sample", response_model=questions.SampleAnswer, openapi_extra=json_body(SampleRequest))
async def sample_cells(job_id: str, request: Request, caller: CurrentCaller) -> Response:
    """Joint draws of what the cells could be. An observed cell is itself."""
    return await _ask(SampleRequest, job_id, request, caller)


@router.post("/total", response_model=questions.TotalAnswer, openapi_extra=json_body(TotalRequest))
async def total_cells(job_id: str, request: Request, caller: CurrentCaller) -> Response:
    """The sum of each group of cells, with an interval that allows for errors which do not cancel."""
    return await _ask(TotalRequest, job_id, request, caller)


@router.post("/top", response_model=questions.TopAnswer, openapi_extra=json_body(TopRequest))
async def rank_gaps(job_id: str, request: Request, caller: CurrentCaller) -> Response:
    """The highest, lowest or most uncertain gaps."""
    return await _ask(TopRequest, job_id, request, caller)


@router.get("/suspects", response_model=questions.SuspectsAnswer)
async def list_suspects(
    job_id: str, request: Request, caller: CurrentCaller, most: Annotated[questions.Count, Query()] = 100
) -> Response:
    """The observed cells that the rest contradict, the worst first."""
    await run_in_threadpool(caller.store.models.key, caller.owner, job_id)
    return await _answered(SuspectsRequest, orjson.dumps({"most": most}), job_id, request, caller)


async def _ask(kind: type[Question], job_id: str, request: Request, caller: Caller) -> Response:
    await run_in_threadpool(caller.store.models.key, caller.owner, job_id)
    async with caller.service.parser.received(request) as body:
        return await _answered(kind, body, job_id, request, caller)


async def _answered(
    kind: type[Question], body: bytes | Path, job_id: str, request: Request, caller: Caller
) -> Response:
    work = partial(_answer, kind, body, caller.owner, job_id)
    return Response(
        await while_connected(request, caller.service.tasks.run(caller.owner, "body", work)), media_type=JSON
    )


def _answer(kind: type[Question], body: bytes | Path, owner: str, job_id: str) -> bytes:
    """Runs in a task process, which ends if the client gives up."""
    store, text = tasks.store(), body.read_bytes() if isinstance(body, Path) else body
    refuse_many_rows(text, store.settings.max_query_cells + 2, store.settings.stated("max_query_cells"))
    answer = parse(kind, text or b"{}").answer(store.models.get(owner, job_id), store.settings)
    return orjson.dumps(answer, option=orjson.OPT_SERIALIZE_NUMPY, default=lambda array: array.tolist())
