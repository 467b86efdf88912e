"""Ask a finished job for cells: one, a list, or a fibre or plane."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from numpy.typing import NDArray
from starlette.concurrency import run_in_threadpool

from tensorfill.app import answers
from tensorfill.app.intake.bodies import Denoise, Level, QueryRequest, parse_query, too_many_rows
from tensorfill.app.intake.labels import LabelTable
from tensorfill.app.intake.receiving import limited, read_body
from tensorfill.app.openapi import BINARY, json_body
from tensorfill.app.selection import one_cell, range_labels, select, slice_cells
from tensorfill.app.service import Caller, CurrentCaller
from tensorfill.core.axes import Axis, numbered_axes

if TYPE_CHECKING:
    from tensorfill.model import Answer, Model

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"])

APART = "set apart by commas or each in its own `labels=`"


@router.get("/entry", response_model=answers.EntryAnswer)
async def read_entry(
    job_id: str,
    caller: CurrentCaller,
    index: Annotated[
        str | None, Query(description="One number for each axis, from 0.", examples=["2,3"])
    ] = None,
    labels: Annotated[list[str] | None, Query(description=f"Or one label for each axis, {APART}.")] = None,
    level: Level | None = None,
    denoise: Denoise = False,
) -> Response:
    """One cell."""
    with caller.service.metrics.query_seconds["entry"].time():
        model = await caller.model(job_id)
        return answers.entry_response(model.query(one_cell(select(model, index, labels)), level, denoise))


@router.post(
    "/query",
    response_model=answers.QueryAnswer,
    responses={200: {"content": {answers.NPY: BINARY}}},
    openapi_extra=json_body(QueryRequest, {answers.NPY: BINARY}),
)
async def query_cells(
    job_id: str, request: Request, caller: CurrentCaller, level: Level | None = None, denoise: Denoise = False
) -> Response:
    """Many cells. An `.npy` of indices is answered with an `.npy`, and takes its options in the URL."""
    with caller.service.metrics.query_seconds["query"].time():
        model = await caller.model(job_id)
        if request.headers.get("content-type", "").startswith(answers.NPY):
            indices = answers.read_npy(await read_body(limited(request, caller.settings, "max_body_bytes")))
            return await run_in_threadpool(
                lambda: answers.npy_response(_ask(caller, model, indices, level, denoise))
            )
        settings, names = caller.settings, [axis.name for axis in _axes(model)]
        parse = partial(
            parse_query, model.shape, names, settings.max_query_cells, settings.stated("max_query_cells")
        )
        body = await caller.service.parser.parse(request, parse)
        level, denoise = body.level or level, body.denoise or denoise
        return await run_in_threadpool(
            lambda: answers.query_response(_ask(caller, model, body.cells, level, denoise))
        )


@router.get("/slice", response_model=answers.SliceAnswer)
def read_slice(
    job_id: str,
    caller: CurrentCaller,
    index: Annotated[
        str | None,
        Query(description="For each axis, a number or start:stop:step.", examples=["2,:", ":,0:3"]),
    ] = None,
    labels: Annotated[
        list[str] | None, Query(description=f"Or for each axis a label, `:` or `first..last`, {APART}.")
    ] = None,
    level: Level | None = None,
    denoise: Denoise = False,
) -> Response:
    """A fibre (one range) or a plane (two)."""
    with caller.service.metrics.query_seconds["slice"].time():
        model = caller.store.models.get(caller.owner, job_id)
        selection = select(model, index, labels)
        indices, lengths = slice_cells(selection, caller.settings)
        return answers.slice_response(
            model.query(indices, level, denoise), lengths, range_labels(model, selection)
        )


def _ask(
    caller: Caller,
    model: Model,
    cells: NDArray[Any] | LabelTable,
    level: float | None,
    denoise: bool,
) -> Answer:
    if getattr(cells, "ndim", 2) and len(cells) > caller.settings.max_query_cells:
        raise too_many_rows(caller.settings.stated("max_query_cells"))
    indices = cells.locate(_axes(model), model.shape) if isinstance(cells, LabelTable) else cells
    return model.query(indices, level, denoise)


def _axes(model: Model) -> tuple[Axis, ...]:
    return model.axes or numbered_axes(len(model.shape))
