"""Takes in request bodies within their limits, without holding up other requests."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Callable
from concurrent.futures.process import BrokenProcessPool
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.types import Message

from tensorfill.app.intake import parsing_process
from tensorfill.app.intake.pool import Pool
from tensorfill.core.errors import TooLargeError
from tensorfill.store.blobs import storage_errors
from tensorfill.store.settings import Settings

T = TypeVar("T")
Limit = Literal["max_body_bytes", "max_upload_bytes"]

SMALL_BYTES = 2**16  # parsed in about a millisecond
WRITE_BYTES = 2**20
PARSING_PROCESSES = 2


def limited(request: Request, settings: Settings, limit: Limit) -> Request:
    """The same request, whose body raises `TooLargeError` as soon as it is known to pass the limit."""
    most, received = getattr(settings, limit), 0

    def refusal() -> TooLargeError:
        remedy = "; upload the cells as a data set, or ask in batches" if limit == "max_body_bytes" else ""
        return TooLargeError("body", f"has more bytes than the limit of {settings.stated(limit)}{remedy}")

    async def receive() -> Message:
        nonlocal received
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > most:
            raise refusal()
        return message

    if int(request.headers.get("content-length", 0)) > most:
        raise refusal()
    return Request(request.scope, receive)


async def read_body(request: Request) -> memoryview:
    """Fills one buffer as the bytes arrive, where `Request.body` would keep every chunk and then join them."""
    if "content-length" not in request.headers:
        return memoryview(await request.body())
    # NumPy's memory is untouched until it is written, so a claimed length alone costs nothing.
    body, filled = np.empty(int(request.headers["content-length"]), np.uint8).data, 0
    async for chunk in request.stream():
        body[filled : filled + len(chunk)] = chunk
        filled += len(chunk)
    return body[:filled]


@asynccontextmanager
async def scratch_folder(settings: Settings) -> AsyncIterator[Path]:
    with storage_errors():
        folder = Path(tempfile.mkdtemp(dir=settings.scratch_dir))
    try:
        yield folder
    finally:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


async def write_stream(chunks: AsyncIterator[bytes], path: Path) -> None:
    """Stream to a file, such as `limited(...).stream()` to one in a `scratch_folder`."""
    with storage_errors(), path.open("wb") as file:
        batch, size = [], 0
        async for chunk in chunks:
            batch.append(chunk)
            if (size := size + len(chunk)) >= WRITE_BYTES:
                await run_in_threadpool(file.writelines, batch)
                batch, size = [], 0
        await run_in_threadpool(file.writelines, batch)


class Parser:
    """Parses JSON bodies. A thread would not do for large ones, because parsers hold the GIL."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._pool = Pool(PARSING_PROCESSES, parsing_process.prepare)

    def start(self) -> None:
        self._pool.start()

    def close(self) -> None:
        self._pool.close()

    async def parse(self, request: Request, parse: Callable[[bytes], T]) -> T:
        """`parse` and its result must survive pickling, and its module should be quick to import."""
        request = limited(request, self._settings, "max_body_bytes")
        if int(request.headers.get("content-length", SMALL_BYTES)) < SMALL_BYTES:
            return parse(await request.body())
        async with scratch_folder(self._settings) as folder:
            await write_stream(request.stream(), folder / "body")
            try:
                return await self._pool.run(partial(parsing_process.parse_file, folder / "body", parse))
            except BrokenProcessPool:
                raise MemoryError from None
