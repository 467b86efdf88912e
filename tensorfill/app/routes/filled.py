"""A finished job's own table, with its gaps filled."""

import codecs
from collections.abc import AsyncIterator
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import Field

from tensorfill.app.answers import NPY
from tensorfill.app.intake.receiving import scratch_folder
from tensorfill.app.openapi import BINARY
from tensorfill.app.service import Caller, CurrentCaller
from tensorfill.core.errors import InputError, TooLargeError
from tensorfill.store.datasets import DatasetRecord
from tensorfill.store.errors import ConflictError
from tensorfill.tables.options import FillOptions, OutputFormat

if TYPE_CHECKING:
    from tensorfill.tables.read.placing import Placed, PlacedArray

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], default_response_class=Response)

MEDIA_TYPES = {
    "csv": "text/csv",
    "tsv": "text/tab-separated-values",
    "parquet": "application/vnd.apache.parquet",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "npy": NPY,
    "nc": "application/x-netcdf",
    "txt": "text/plain",
    "tns": "text/plain",
    "mtx": "text/plain",
}
A_TABLE: dict[int | str, dict[str, Any]] = {200: {"content": dict.fromkeys(MEDIA_TYPES.values(), BINARY)}}


class FilledOptions(FillOptions, defer_build=False):
    format: OutputFormat = Field("csv", description="nc, tns and mtx are for a file that came so.")


async def _turn(caller: CurrentCaller) -> AsyncIterator[Path]:
    """A scratch folder, and one of the owner's few turns to hold a table in memory, until the download ends."""
    async with caller.service.fill_turns[caller.owner], scratch_folder(caller.settings) as folder:
        yield folder


@router.head("/filled", include_in_schema=False)
@router.get("/filled", responses=A_TABLE)
def download_filled(
    job_id: str,
    request: Request,
    caller: CurrentCaller,
    options: Annotated[FilledOptions, Query()],
    folder: Annotated[Path, Depends(_turn)],
) -> Response:
    """The same rows, columns, order and labels, with observed cells as they were. Cells give a long table.

    The headers that begin with `Tensorfill-` count its rows, and its filled, masked and guarded cells.
    `HEAD` gives them alone.
    """
    from tensorfill.tables.fill.writers import filled_file  # The API process may never need Polars.

    model = caller.store.models.get(caller.owner, job_id)
    dataset_id = caller.store.jobs.get(caller.owner, job_id).dataset
    dataset = None if dataset_id is None else caller.store.datasets.get(caller.owner, dataset_id)
    placed = None if dataset is None else _read_again(caller, dataset, folder)
    filled = filled_file(model, placed, options.format, options, caller.settings.file_limits)
    stem = PurePath((dataset and dataset.name and dataset.name.removesuffix(".gz")) or job_id).stem
    name = quote(f"{stem}-filled.{options.format}", safe="")
    disposition = f"attachment; filename*=utf-8''{name}" if "%" in name else f'attachment; filename="{name}"'
    headers = filled.summary.headers() | {"Content-Disposition": disposition}
    pieces = filled.pieces if request.method == "GET" else ()
    return StreamingResponse(
        pieces, headers=headers, media_type=MEDIA_TYPES[options.format] + _charset(filled.encoding)
    )


def _charset(encoding: str | None) -> str:
    return (
        ""
        if encoding is None
        else f"; charset={codecs.lookup(encoding).name.replace('cp125', 'windows-125')}"
    )


def _read_again(caller: Caller, dataset: DatasetRecord, folder: Path) -> "Placed | PlacedArray":
    from tensorfill.tables.read.rereading import read_again

    datasets, source = caller.store.datasets, folder / "source"
    datasets.fetch_source(dataset.id, source)
    try:
        return read_again(source, datasets.load(dataset.id), dataset.options, caller.settings.file_limits)
    except TooLargeError:
        raise
    except InputError as error:
        raise ConflictError(f"The job's stored upload cannot be read ({error}).") from error
