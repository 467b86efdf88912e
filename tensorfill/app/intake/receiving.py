"""Takes in request bodies within their limits, without holding up other requests."""

import asyncio
import shutil
import tempfile
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.types import Message

from tensorfill.app.intake import parsing_process
from tensorfill.app.intake.pool import Pool
from tensorfill.core.errors import TooLargeError
from tensorfill.store.disk import disk_errors, give_up_ballast_if_full, has_room
from tensorfill.store.errors import DiskFullError
from tensorfill.store.settings import Settings

Limit = Literal["max_body_bytes", "max_upload_bytes"]

SMALL_BYTES = 2**16  # parsed in about a millisecond
WRITE_BYTES = 2**20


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


def to_disk(request: Request, settings: Settings) -> Request:
    """The same request, whose body may take at most half of the disk's room. What it is read into needs the rest."""
    received = checked = 0

    async def receive() -> Message:
        nonlocal received, checked
        message = await request.receive()
        received += len(message.get("body", b""))
        if received > checked + WRITE_BYTES and not has_room(settings.scratch_dir, checked := received):
            raise DiskFullError
        return message

    if (length := int(request.headers.get("content-length", 0))) > WRITE_BYTES and not has_room(
        settings.scratch_dir, 2 * length
    ):
        raise DiskFullError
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


async def while_connected[T](request: Request, work: Awaitable[T]) -> T:
    """Call once the body has been read. The work is cancelled if the client goes away."""
    working, leaving = asyncio.ensure_future(work), asyncio.create_task(disconnection(request))
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        leaving.cancel()
        working.cancel()


async def disconnection(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


class Scratch:
    """Folders that last one request. They bear this process's name, so that the sweeper knows them for dead with it."""

    def __init__(self, settings: Settings, name: str) -> None:
        self._settings, self._name = settings, name

    @asynccontextmanager
    async def folder(self) -> AsyncIterator[Path]:
        give_up_ballast_if_full(self._settings.data_dir)
        with disk_errors():
            folder = Path(tempfile.mkdtemp(prefix=f"{self._name}-", dir=self._settings.scratch_dir))
        try:
            yield folder
        finally:
            await asyncio.shield(asyncio.to_thread(lambda: shutil.rmtree(folder, ignore_errors=True)))


async def write_stream(chunks: AsyncIterator[bytes], path: Path) -> None:
    """Stream to a file, such as `limited(...).stream()` to one in a scratch folder."""
    with disk_errors(), path.open("wb") as file:
        batch, size = [], 0
        async for chunk in chunks:
            batch.append(chunk)
            if (size := size + len(chunk)) >= WRITE_BYTES:
                await run_in_threadpool(file.writelines, batch)
                batch, size = [], 0
        await run_in_threadpool(file.writelines, batch)


class Parser:
    """Parses JSON bodies. A thread would not do for large ones, because parsers hold the GIL."""

    def __init__(self, settings: Settings, scratch: Scratch) -> None:
        self._settings, self._scratch = settings, scratch
        self._pool = Pool(settings, parsing_process.prepare)

    def start(self) -> None:
        self._pool.start()

    def close(self) -> None:
        self._pool.close()

    async def parse[T](self, request: Request, parse: Callable[[bytes], T]) -> T:
        """`parse` and its result must survive pickling, and its module should be quick to import."""
        async with self.received(request) as body:
            if isinstance(body, bytes):
                return parse(body)
            work = partial(parsing_process.parse_file, body, parse)
            return await while_connected(request, self._pool.run(request.scope["owner"], "body", work))

    @asynccontextmanager
    async def received(self, request: Request) -> AsyncIterator[bytes | Path]:
        """A small body, or else the file that holds it."""
        if int(request.headers.get("content-length", SMALL_BYTES)) < SMALL_BYTES:
            yield await limited(request, self._settings, "max_body_bytes").body()
            return
        async with self._scratch.folder() as folder:
            stream = to_disk(limited(request, self._settings, "max_body_bytes"), self._settings).stream()
            await write_stream(stream, folder / "body")
            yield folder / "body"
