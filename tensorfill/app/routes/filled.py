"""A finished job's own table, with its gaps filled."""

import asyncio
import codecs
from collections.abc import AsyncIterator
from functools import partial
from pathlib import PurePath
from typing import Annotated, Any
from urllib.parse import quote

import orjson
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field
from starlette.concurrency import run_in_threadpool

from tensorfill.app import tasks
from tensorfill.app.answers import NPY
from tensorfill.app.intake.receiving import while_connected
from tensorfill.app.openapi import BINARY
from tensorfill.app.service import Caller, CurrentCaller
from tensorfill.app.spool import Spool
from tensorfill.tables.options import FillOptions, OutputFormat

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], default_response_class=Response)

MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "txt": "text/plain",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "npy": NPY,
    "nc": "application/x-netcdf",
    "tns": "text/plain",
    "mtx": "text/plain",
}
A_TABLE: dict[int | str, dict[str, Any]] = {200: {"content": dict.fromkeys(MEDIA_TYPES.values(), BINARY)}}


class FilledOptions(FillOptions, defer_build=False):
    format: OutputFormat = Field("csv", description="nc, tns and mtx are for a file that came so.")


async def _pieces(
    job_id: str, request: Request, caller: CurrentCaller, options: Annotated[FilledOptions, Query()]
) -> AsyncIterator[tuple[OutputFormat, AsyncIterator[bytes]]]:
    """Another process makes the file, until that is done or the download has ended."""
    await run_in_threadpool(caller.store.models.key, caller.owner, job_id)
    filling = FillOptions.model_validate(options.model_dump(exclude={"format"}))
    async with caller.service.scratch.folder() as folder:
        spool = Spool(folder)
        work = partial(
            tasks.write_filled, caller.owner, job_id, options.format, filling, spool, request.method == "GET"
        )
        making = asyncio.create_task(caller.service.tasks.run(caller.owner, "job", work))
        try:
            yield options.format, spool.read(making)
        finally:
            making.cancel()
            await asyncio.gather(making, return_exceptions=True)


@router.head("/filled", include_in_schema=False)
@router.get("/filled", responses=A_TABLE)
async def download_filled(
    job_id: str,
    request: Request,
    caller: CurrentCaller,
    made: Annotated[tuple[OutputFormat, AsyncIterator[bytes]], Depends(_pieces)],
) -> Response:
    """The same rows, columns, order and labels, with observed cells as they were. Cells give a long table.

    The headers that begin with `Tensorfill-` count its rows, and its filled, masked and guarded cells.
    `HEAD` gives them alone.
    """
    format, pieces = made
    headers, encoding = orjson.loads(await while_connected(request, anext(pieces)))
    name = quote(f"{await run_in_threadpool(_stem, caller, job_id)}-filled.{format}", safe="")
    headers["Content-Disposition"] = (
        f"attachment; filename*=utf-8''{name}" if "%" in name else f'attachment; filename="{name}"'
    )
    charset = (
        ""
        if encoding is None
        else f"; charset={codecs.lookup(encoding).name.replace('cp125', 'windows-125')}"
    )
    if request.method == "HEAD":
        await anext(pieces, None)  # To cancel the task would cost its process.
    return StreamingResponse(pieces, headers=headers, media_type=MEDIA_TYPES[format] + charset)


def _stem(caller: Caller, job_id: str) -> str:
    dataset_id = caller.store.jobs.get(caller.owner, job_id).dataset
    name = None if dataset_id is None else caller.store.datasets.get(caller.owner, dataset_id).name
    return PurePath((name or "").removesuffix(".gz") or job_id).stem
