"""Fill new slices from a few of their cells, with no refit."""

from functools import partial
from typing import TYPE_CHECKING

from fastapi import APIRouter, Request, Response
from starlette.concurrency import run_in_threadpool

from tensorfill.app import answers
from tensorfill.app.intake.bodies import TransformRequest, parse
from tensorfill.app.openapi import json_body
from tensorfill.app.service import CurrentCaller
from tensorfill.core.axes import find_axis, locate, numbered_axes, with_new_slices
from tensorfill.core.checks import check_indices
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.store.settings import Settings

if TYPE_CHECKING:
    from tensorfill.model import Model

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])


@router.post("/transform", response_model=answers.QueryAnswer, openapi_extra=json_body(TransformRequest))
async def transform_slices(job_id: str, request: Request, caller: CurrentCaller) -> Response:
    """A new day, sensor or user: send some of its cells, and ask for others. Nothing is stored."""
    model = await caller.model(job_id)
    body = await caller.service.parser.parse(request, partial(parse, TransformRequest))
    return await run_in_threadpool(_transform, model, body, caller.settings)


def _transform(model: "Model", body: TransformRequest, settings: Settings) -> Response:
    if max(len(body.values), len(body.query)) > settings.max_query_cells:
        raise TooLargeError("body", f"has more rows than the limit of {settings.stated('max_query_cells')}")
    axes, shape = model.axes or numbered_axes(len(model.shape)), list(model.shape)
    axis = find_axis(axes, body.axis)
    if body.labels is not None and body.indices is None:
        axes = with_new_slices(axes, axis, body.labels)
        shape[axis] = len(axes[axis].labels or ())
        indices, query = locate(axes, shape, body.labels), locate(axes, shape, body.query, "query")
    elif body.indices is not None and body.labels is None:
        shape[axis] = settings.max_slice_cells  # the most new slices
        indices = check_indices(body.indices, shape)
        shape[axis] = int(indices[:, axis].max(initial=0)) + 1
        query = check_indices(body.query, shape, "query")
    else:
        raise InputError("body", "give exactly one of indices and labels")
    new = model.transform(indices, body.values, axis)
    return answers.query_response(new.query(query, body.level, body.denoise))
