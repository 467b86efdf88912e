"""Upload, list, read and delete data sets."""

import asyncio
import shutil
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile

from tensorfill.app import tasks
from tensorfill.app.intake.bodies import Id, Text
from tensorfill.app.intake.receiving import limited, to_disk, while_connected, write_stream
from tensorfill.app.openapi import BINARY
from tensorfill.app.routes.jobs import IdempotencyKey
from tensorfill.app.service import Caller, CurrentCaller
from tensorfill.core.errors import InputError
from tensorfill.store.blobs import CHUNK_BYTES, flush
from tensorfill.store.datasets import DatasetRecord, Upload
from tensorfill.store.disk import disk_errors
from tensorfill.tables.options import ReadOptions, take_options

router = APIRouter(prefix="/v1/datasets", tags=["data sets"])

MULTIPART = "multipart/form-data"
A_FORM = {"schema": {"type": "object", "required": ["file"], "properties": {"file": BINARY["schema"]}}}
A_FILE = {
    "requestBody": {"required": True, "content": {MULTIPART: A_FORM, "application/octet-stream": BINARY}}
}


class UploadOptions(ReadOptions, defer_build=False):
    filename: Text | None = Field(None, description="The file's name, for a file that is sent as the body.")
    like: Id | None = Field(
        None, description="A job that this file is to be appended to. It is read as that job's was."
    )


class DatasetPage(BaseModel):
    datasets: list[DatasetRecord]
    total: int
    offset: int
    limit: int


@router.post("", status_code=201, openapi_extra=A_FILE)
async def upload_dataset(
    request: Request,
    response: Response,
    caller: CurrentCaller,
    options: Annotated[UploadOptions, Query()],
    idempotency_key: IdempotencyKey = None,
) -> DatasetRecord:
    """Read a table or an array. If the reading is ambiguous, the refusal's `field` is the option that settles it."""
    datasets, request = caller.store.datasets, limited(request, caller.settings, "max_upload_bytes")
    if idempotency_key is None:  # A retry needs no more room.
        await run_in_threadpool(
            datasets.check_room, caller.owner, int(request.headers.get("content-length", 0))
        )
    async with caller.service.scratch.folder() as folder:
        request = to_disk(request, caller.settings)
        if request.headers.get("content-type", "").lower().startswith(MULTIPART):
            options = await _receive_form(request, options, folder / "source")
        else:
            await write_stream(request.stream(), folder / "source")
        reading = ReadOptions.model_validate(options.model_dump(exclude={"filename", "like"}))
        upload = Upload(folder / "source", options.filename, reading, idempotency_key)
        record = await run_in_threadpool(datasets.earlier, caller.owner, upload) or await _add(
            request, caller, upload, options.like
        )
    response.headers["Location"] = f"/v1/datasets/{record.id}"
    return record


@router.get("")
def list_datasets(
    caller: CurrentCaller,
    offset: Annotated[int, Query(ge=0, lt=2**31)] = 0,
    limit: Annotated[int, Query(ge=1, le=200)] = 50,
) -> DatasetPage:
    """Your data sets, newest first."""
    found, total = caller.store.datasets.page(caller.owner, offset, limit)
    return DatasetPage(datasets=found, total=total, offset=offset, limit=limit)


@router.get("/{dataset_id}")
def read_dataset(dataset_id: str, caller: CurrentCaller) -> DatasetRecord:
    """How a file was read."""
    return caller.store.datasets.get(caller.owner, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(dataset_id: str, caller: CurrentCaller) -> None:
    """Remove a data set that no job uses."""
    caller.store.datasets.delete(caller.owner, dataset_id)


async def _receive_form(request: Request, options: UploadOptions, target: Path) -> UploadOptions:
    """The form's other fields are options too."""
    async with request.form(max_files=1) as form:
        if not isinstance(file := form.get("file"), UploadFile):
            raise InputError("file", "the form needs a part called file, with a file name")
        name = "".join(filter(str.isprintable, file.filename or ""))[-200:]
        given: dict[str, Any] = {"filename": name or None} | options.model_dump(exclude_defaults=True)
        for field in form.keys() - {"file"}:
            if field not in UploadOptions.model_fields:
                raise InputError(field[:60], "is not a known field")
            given[field] = values if len(values := form.getlist(field)) > 1 else values[0]
        options = take_options(UploadOptions, given)
        with disk_errors(), target.open("wb") as copy:
            await run_in_threadpool(shutil.copyfileobj, file.file, copy, CHUNK_BYTES)
    return options


async def _add(request: Request, caller: Caller, upload: Upload, like: str | None) -> DatasetRecord:
    cells = upload.source.with_name("cells")
    work = partial(
        tasks.read_upload, upload.source, upload.name or "", upload.options, cells, caller.owner, like
    )
    with disk_errors():  # Flushing now, while the file is parsed, spares `add` the wait.
        both = asyncio.gather(
            caller.service.tasks.run(caller.owner, "file", work), run_in_threadpool(flush, upload.source)
        )
        reading, _ = await while_connected(request, both)
    record = await run_in_threadpool(caller.store.datasets.add, caller.owner, upload, reading, cells)
    if upload.idempotency_key is None and await request.is_disconnected():  # Nobody will learn its id.
        await run_in_threadpool(caller.store.datasets.delete, caller.owner, record.id)
    return record
