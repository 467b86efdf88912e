"""A finished job's factors file and model file."""

import os
import tempfile
from collections.abc import Iterator
from typing import Any, BinaryIO, cast

from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse

from tensorfill.app.openapi import BINARY
from tensorfill.app.service import CurrentCaller
from tensorfill.store.blobs import CHUNK_BYTES
from tensorfill.store.disk import disk_errors

router = APIRouter(prefix="/v1/jobs/{job_id}", tags=["results"], default_response_class=Response)

MEDIA_TYPE = "application/octet-stream"
A_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {MEDIA_TYPE: BINARY}}}


@router.get("/factors", responses=A_FILE)
def download_factors(job_id: str, caller: CurrentCaller) -> Response:
    """An `.npz` that NumPy alone can open: `U`, `S`, `core_0`, ... and `axis_order`. It holds no cell."""
    model = caller.store.models.get(caller.owner, job_id)
    scratch = str(caller.settings.scratch_dir)
    file = cast(BinaryIO, tempfile.SpooledTemporaryFile(16 * CHUNK_BYTES, dir=scratch))  # noqa: SIM115
    with disk_errors():
        model.save_factors(file)
    return _attachment(file, f"{job_id}-factors.npz")


@router.get("/model", responses=A_FILE)
def download_model(job_id: str, caller: CurrentCaller) -> Response:
    """The file for `tensorfill.load`: the factors, the observed cells, the labels and the report."""
    return _attachment(caller.store.models.open(caller.owner, job_id), f"{job_id}-model.npz")


def _attachment(file: BinaryIO, name: str) -> Response:
    def chunks() -> Iterator[bytes]:
        with file:
            file.seek(0)
            while chunk := file.read(CHUNK_BYTES):
                yield chunk

    size = file.seek(0, os.SEEK_END)
    headers = {"Content-Length": str(size), "Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(chunks(), headers=headers, media_type=MEDIA_TYPE)
