"""Fill new slices from a few of their cells, with no refit."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from tensorfill.app import answers, tasks
from tensorfill.app.intake.bodies import TransformRequest, parse, refuse_many_rows
from tensorfill.app.intake.receiving import while_connected
from tensorfill.app.openapi import json_body
from tensorfill.app.service import CurrentCaller
from tensorfill.core.axes import find_axis, locate, numbered_axes, with_new_slices
from tensorfill.core.checks import check_indices
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.core.parameters import MAX_AXIS_LENGTH
from tensorfill.store.settings import Settings

if TYPE_CHECKING:
    from tensorfill.model import Answer, Model

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])


@router.post("/transform", response_model=answers.QueryAnswer, openapi_extra=json_body(TransformRequest))
async def transform_slices(job_id: str, request: Request, caller: CurrentCaller) -> Response:
    """A new day, sensor or user: send some of its cells, and ask for others. Nothing is stored."""
    await run_in_threadpool(caller.store.models.key, caller.owner, job_id)
    async with caller.service.parser.received(request) as body:
        work = partial(_answer, caller.owner, job_id, body)
        text = await while_connected(request, caller.service.tasks.run(caller.owner, "body", work))
    return Response(text, media_type=answers.JSON)


def _answer(owner: str, job_id: str, body: bytes | Path) -> bytes:
    """Runs in a task process, which ends if the client gives up."""
    store, text = tasks.store(), body.read_bytes() if isinstance(body, Path) else body
    refuse_many_rows(text, 2 * store.settings.max_query_cells + 2, store.settings.stated("max_query_cells"))
    answer = _transform(store.models.get(owner, job_id), parse(TransformRequest, text), store.settings)
    return b"".join(answers.query_json(answer))


def _transform(model: Model, body: TransformRequest, settings: Settings) -> Answer:
    if max(len(body.values), len(body.query)) > settings.max_query_cells:
        raise TooLargeError("body", f"has more rows than the limit of {settings.stated('max_query_cells')}")
    axes, shape = model.axes or numbered_axes(len(model.shape)), list(model.shape)
    axis = find_axis(axes, body.axis)
    if body.labels is not None and body.indices is None:
        axes = with_new_slices(axes, axis, body.labels)
        shape[axis] = len(axes[axis].labels or ())
        indices, query = locate(axes, shape, body.labels), locate(axes, shape, body.query, "query")
    elif body.indices is not None and body.labels is None:
        shape[axis] = MAX_AXIS_LENGTH
        indices = check_indices(body.indices, shape)
        shape[axis] = int(indices[:, axis].max(initial=0)) + 1
        if shape[axis] > settings.max_slice_cells:
            raise TooLargeError(
                "indices", f"makes more new slices than the limit of {settings.stated('max_slice_cells')}"
            )
        query = check_indices(body.query, shape, "query")
    else:
        raise InputError("body", "give exactly one of indices and labels")
    new = model.transform(indices, body.values, axis)
    return new.query(query, body.level, body.denoise)
