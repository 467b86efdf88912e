"""The barest HTTP client, so that a timing is the server's and not a client library's."""

import re
import socket
import time
from collections.abc import Sequence

from tests.support.programs import PATIENCE


class Call:
    """One request, on a connection of its own, to be sent again and again."""

    def __init__(self, port: int, token: str, path: str, body: bytes | None = None, **headers: str) -> None:
        lines = [f"{'GET' if body is None else 'POST'} {path} HTTP/1.1", "Host: localhost"]
        lines += [f"Authorization: Bearer {token}", f"Content-Length: {len(body or b'')}"]
        lines += [f"{name.replace('_', '-')}: {value}" for name, value in headers.items()]
        self._request = "\r\n".join([*lines, "", ""]).encode() + (body or b"")
        self.socket = socket.create_connection(("127.0.0.1", port), timeout=PATIENCE)
        self.socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._reader = self.socket.makefile("rb")

    def __call__(self) -> bytes:
        self.send()
        return self.receive()

    def send(self) -> None:
        self.socket.sendall(self._request)

    def receive(self) -> bytes:
        head = b"".join(iter(lambda: self._reader.readline().rstrip(b"\r\n"), b""))
        if not head.startswith(b"HTTP/1.1 2"):
            raise RuntimeError(f"the server answered {head!r}")
        if length := re.search(rb"content-length: (\d+)", head):
            return self._reader.read(int(length[1]))
        return b"".join(iter(self._next_chunk, b""))

    def _next_chunk(self) -> bytes:
        chunk = self._reader.read(int(self._reader.readline(), 16))
        self._reader.readline()
        return chunk


def latencies(call: Call, count: int, pause: float = 0) -> list[float]:
    seconds = []
    for _ in range(count):
        began = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - began)
        if pause:
            time.sleep(pause)
    return seconds


def seconds_per_request(calls: Sequence[Call], rounds: int) -> float:
    """With a request always waiting on every connection."""
    began = time.perf_counter()
    for call in calls:
        call.send()
    for _ in range(rounds - 1):
        for call in calls:
            call.receive()
            call.send()
    for call in calls:
        call.receive()
    return (time.perf_counter() - began) / (rounds * len(calls))
