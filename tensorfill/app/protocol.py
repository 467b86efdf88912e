"""uvicorn's fast HTTP protocol, with two gaps closed."""

import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 2**19
_OFFER_OF_HTTP2 = re.compile(rb"\r\nupgrade: h2c(?=\r\n)", re.IGNORECASE)


class Protocol(HttpToolsProtocol):
    """Refuses a URL and headers that go on and on, which would be kept in full, token or no token.

    Also ignores an offer of HTTP/2, which Java's client makes by default, and which would lose the body.
    """

    _head_bytes: int | None = 0  # None within a body

    def data_received(self, data: bytes | memoryview) -> None:
        if self._head_bytes is not None:
            data = bytes(data)
            self._head_bytes += len(data)
            if b"h2c" in data and (offer := _OFFER_OF_HTTP2.search(data, 0, data.find(b"\r\n\r\n") + 2)):
                data = data[: offer.start()] + data[offer.end() :]
        super().data_received(data)
        if (self._head_bytes or 0) > MAX_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The URL and headers are too long.")

    def on_headers_complete(self) -> None:
        self._head_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._head_bytes = 0
        super().on_message_complete()
