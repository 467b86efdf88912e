"""uvicorn's fast HTTP protocol, with limits on how long and how slow a client may be."""

import asyncio
import re
import socket
from contextlib import suppress
from time import monotonic
from typing import Any

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 2**19
_LEAST_BYTES = 1024  # of a body, that count as progress
_OFFER_OF_HTTP2 = re.compile(rb"\r\nupgrade: h2c(?=\r\n)", re.IGNORECASE)


class Protocol(HttpToolsProtocol):
    """Refuses a URL and headers that go on and on, and drops a client that keeps the server waiting.

    Also ignores an offer of HTTP/2, which Java's client makes by default, and which would lose the body.
    """

    _head_bytes: int | None = 0  # None within a body
    _body_bytes = _unsent = 0

    def __init__(self, stall_seconds: float, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._stall_seconds, self._moved_at = stall_seconds, monotonic()

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # Without uvloop, a short answer would wait for the last one's acknowledgement.
        with suppress(OSError):
            transport.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._watch = self.loop.call_later(self._stall_seconds / 8, self._check_progress)

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is not None:
            data = bytes(data)
            self._head_bytes += len(data)
            if b"h2c" in data and (offer := _OFFER_OF_HTTP2.search(data, 0, data.find(b"\r\n\r\n") + 2)):
                data = data[: offer.start()] + data[offer.end() :]
        else:
            self._body_bytes += len(data)
        super().data_received(data)
        if (self._head_bytes or 0) > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The URL and headers are too long.")

    def on_headers_complete(self) -> None:
        """The parser of URLs takes only 64 KB, so it is not shown the query."""
        self._head_bytes, self._moved_at = None, monotonic()
        self.url, _, query = self.url.partition(b"?")
        super().on_headers_complete()
        self.scope["query_string"] = query.partition(b"#")[0]

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()

    def resume_writing(self) -> None:
        self._moved_at = monotonic()
        super().resume_writing()

    def _check_progress(self) -> None:
        """Bytes of a head are no progress: all of it must come in time."""
        unsent = self.transport.get_write_buffer_size()
        if (
            not (unsent or self._is_waiting_to_read())
            or unsent < self._unsent
            or self._body_bytes >= _LEAST_BYTES
        ):
            self._moved_at, self._body_bytes = monotonic(), 0
        self._unsent = unsent
        if monotonic() - self._moved_at > self._stall_seconds:
            self.transport.abort()
        else:
            self._watch = self.loop.call_later(self._stall_seconds / 8, self._check_progress)

    def _is_waiting_to_read(self) -> bool:
        """Between requests, uvicorn's own timer runs."""
        if self.cycle is None or self.cycle.response_complete:
            return self.timeout_keep_alive_task is None
        return self._head_bytes is None and not (self.flow.read_paused or self.cycle.waiting_for_100_continue)
